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
      - id: reviewed
        name: Find the plans of the pull request that was merged
        env:
          TOKEN: ${{ github.token }}
        run: |
          api() { curl -sSf -H "Authorization: Bearer $TOKEN" "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/$1"; }
          head=$(api "commits/$GITHUB_SHA/pulls" | jq -r 'first(.[] | select(.merged_at) | .head.sha)')
          if [ -z "$head" ]; then
            echo "::error::this commit came from no pull request, so it has no reviewed plan"
            exit 1
          fi
          run=$(api "actions/workflows/plan.yml/runs?head_sha=$head&status=success" | jq '.workflow_runs[0].id // empty')
          if [ -z "$run" ]; then
            echo "::error::the pull request's last commit has no successful Plan run"
            exit 1
          fi
          echo "run=$run" >> "$GITHUB_OUTPUT"
        shell: bash
      - uses: actions/download-artifact@v4
        with:
          run-id: ${{ steps.reviewed.outputs.run }}
          github-token: ${{ github.token }}
          pattern: plan-*
          merge-multiple: true
          path: plans
      - uses: YOUR_ORG/topoplan@main
        with:
          command: apply
          path: stacks/platform
          state: ${{ secrets.TOPOPLAN_STATE }}
          plan-file: plans/platform.plan
      - uses: YOUR_ORG/topoplan@main
        with:
          command: apply
          path: stacks/app
          var-file: stacks/app/dev.vars.yaml
          state: ${{ secrets.TOPOPLAN_STATE }}
          plan-file: plans/app-dev.plan
      - uses: YOUR_ORG/topoplan@main
        with:
          command: apply
          path: stacks/app
          var-file: stacks/app/prod.vars.yaml
          state: ${{ secrets.TOPOPLAN_STATE }}
          plan-file: plans/app-prod.plan
