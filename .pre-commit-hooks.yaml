# A stack is a directory, not a file, so the hook is given the directory in `args`.
- id: topoplan-validate
  name: topoplan validate
  description: Checks a stack for everything that needs no ledger and no cloud.
  entry: topoplan validate
  language: python
  files: \.(ya?ml|ini)$
  pass_filenames: false
