# Replace YOUR_ORG with where your copy of topoplan lives, and pin a commit.
name: Plan

on: pull_request

permissions:
  contents: read

concurrency:
  group: plan-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      - run: pytest

  plan:
    runs-on: ubuntu-latest
    permissions:
      contents: read
      pull-requests: write
    strategy:
      fail-fast: false
      matrix:
        include:
          - {stack: platform, path: stacks/platform, vars: ""}
          - {stack: app-dev, path: stacks/app, vars: stacks/app/dev.vars.yaml}
          - {stack: app-prod, path: stacks/app, vars: stacks/app/prod.vars.yaml}
    steps:
      - uses: actions/checkout@v4
      - uses: YOUR_ORG/topoplan@main
        with:
          path: ${{ matrix.path }}
          var-file: ${{ matrix.vars }}
          state: ${{ secrets.TOPOPLAN_READ_STATE }}
          plan-file: plans/${{ matrix.stack }}.plan
          comment-token: ${{ github.token }}
      - uses: actions/upload-artifact@v4
        with:
          name: plan-${{ matrix.stack }}
          path: plans/${{ matrix.stack }}.plan
          overwrite: true
          retention-days: 14
