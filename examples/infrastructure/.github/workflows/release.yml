name: Release

on:
  pull_request:
    types: [closed]

permissions:
  contents: read

# It shares the group of the Plan workflow, so that no plan reserves after it.
concurrency:
  group: plan-${{ github.event.pull_request.number }}
  cancel-in-progress: ${{ !github.event.pull_request.merged }}

jobs:
  release:
    # A merged pull request keeps its values until they are applied.
    if: ${{ !github.event.pull_request.merged }}
    runs-on: ubuntu-latest
    steps:
      - uses: YOUR_ORG/topoplan@main
        with:
          command: release
          state: ${{ secrets.TOPOPLAN_RESERVE_STATE }}
          reserve: pr-${{ github.event.pull_request.number }}
