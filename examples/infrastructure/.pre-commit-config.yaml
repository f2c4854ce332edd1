repos:
  - repo: https://github.com/YOUR_ORG/topoplan
    rev: main # `pre-commit autoupdate` pins it
    hooks:
      - id: topoplan-validate
        args: [stacks/platform]
      - id: topoplan-validate
        args: [stacks/app, --var-file, stacks/app/dev.vars.yaml]
      - id: topoplan-validate
        args: [stacks/app, --var-file, stacks/app/prod.vars.yaml]
