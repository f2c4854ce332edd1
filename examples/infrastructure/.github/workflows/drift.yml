name: Drift

on:
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  drift:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        include:
          - {path: stacks/platform, vars: ""}
          - {path: stacks/app, vars: stacks/app/dev.vars.yaml}
          - {path: stacks/app, vars: stacks/app/prod.vars.yaml}
    steps:
      - uses: actions/checkout@v4
      # Runs `topoplan plan --detailed-exitcode`, and fails if there is anything to change.
      - uses: YOUR_ORG/topoplan@main
        with:
          command: drift
          path: ${{ matrix.path }}
          var-file: ${{ matrix.vars }}
          state: ${{ secrets.TOPOPLAN_READ_STATE }}
