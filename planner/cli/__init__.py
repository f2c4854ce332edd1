"""The command line. A module here imports the rest of topoplan only inside its commands, so `--help` is quick."""
