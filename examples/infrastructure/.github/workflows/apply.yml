name: Apply

on:
  push:
    branches: [main]

permissions:
  actions: read
  contents: read
  pull-requests: read

concurrency: apply

jobs:
  apply:
    runs-on: ubuntu-latest
    environment: production # holds the one secret that can write to the ledger
    steps:
      - uses: actions/checkout@v4
        with:
          ref: main # as it is now, in whatever order the runs start
          fetch-depth: 0
      # Applies every merge since the last successful run, and refuses what their plans did not show.
      - uses: YOUR_ORG/topoplan@main
        with:
          command: apply
          state: ${{ secrets.TOPOPLAN_STATE }}
          review-token: ${{ github.token }}
