repos:
  - repo: https://github.com/YOUR_ORG/topoplan
    rev: main # `pre-commit autoupdate` pins it
    hooks:
      - id: topoplan-validate
        name: validate platform
        args: [stacks/platform]
      - id: topoplan-validate
        name: validate app-dev
        args: [stacks/app, --var-file, stacks/app/dev.vars.yaml]
      - id: topoplan-validate
        name: validate app-prod
        args: [stacks/app, --var-file, stacks/app/prod.vars.yaml]
