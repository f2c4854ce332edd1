"""The command line. Its modules import the rest of topoplan inside their commands, so `--help` is quick."""
