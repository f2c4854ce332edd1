repos:
  - repo: https://github.com/YOUR_ORG/topoplan
    rev: main # `pre-commit autoupdate` pins it
    hooks:
      - id: topoplan-validate-all
