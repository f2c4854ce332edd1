# Templates and user data may have any name, so it runs whatever has changed.
- id: topoplan-validate-all
  name: topoplan validate --all
  description: Checks every stack of workspace.yaml, and the stacks against each other.
  entry: topoplan validate --all
  language: python
  always_run: true
  pass_filenames: false

# A stack is a directory, not a file, so this hook is given the directory in `args`.
- id: topoplan-validate
  name: topoplan validate
  description: Checks a stack for everything that needs no ledger and no cloud.
  entry: topoplan validate
  language: python
  files: \.(ya?ml|ini)$
  pass_filenames: false
