# The one list of this repository's stacks. Each is planned in the world that those above it leave.
name: infrastructure
stacks:
  - path: stacks/platform
  - path: stacks/app
    var_files: stacks/app/*.vars.yaml # one stack for each file
