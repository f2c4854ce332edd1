name: topoplan
description: Plans a topoplan stack on a pull request, applies the reviewed plan, or checks for drift.

inputs:
  command:
    description: "`plan`, `apply` or `drift`."
    default: plan
  path:
    description: The stack's directory.
    default: .
  state:
    description: The ledger's URL, from a secret. The ledger must exist.
    required: true
  var-file:
    description: A file of variables for the stack.
  plan-file:
    description: Where `plan` saves the plan, and the reviewed plan that `apply` requires.
  arguments:
    description: More arguments for topoplan, one a line, such as `--allow-mass-delete`.
  comment-token:
    description: A token that may write to pull requests. With it, `plan` keeps one comment up to date.
  extras:
    description: The extras to install, of `postgres` and `openstack`.
    default: postgres,openstack

outputs:
  changes:
    description: "`true` if `plan` or `drift` found something to change, else `false`."
    value: ${{ steps.plan.outputs.changes }}
  markdown:
    description: The path of the plan as Markdown.
    value: ${{ steps.plan.outputs.markdown }}

# Inputs reach the shell through the environment only, so that none can become a command.
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v5
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install topoplan from this action's own checkout, once a job
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
      run: |
        if [ ! -x "$RUNNER_TEMP/topoplan/bin/topoplan" ]; then
          "$PYTHON" -m venv "$RUNNER_TEMP/topoplan"
          "$RUNNER_TEMP/topoplan/bin/pip" install --quiet "${GITHUB_ACTION_PATH}[$EXTRAS]"
        fi

    - id: plan
      name: Run topoplan
      shell: bash
      env:
        COMMAND: ${{ inputs.command }}
        STACK_PATH: ${{ inputs.path }}
        TOPOPLAN_STATE: ${{ inputs.state }}
        VAR_FILE: ${{ inputs.var-file }}
        PLAN_FILE: ${{ inputs.plan-file }}
        MORE_ARGUMENTS: ${{ inputs.arguments }}
        COMMENT_TOKEN: ${{ inputs.comment-token }}
        PULL_REQUEST: ${{ github.event.pull_request.number }}
      run: PATH="$RUNNER_TEMP/topoplan/bin:$PATH" bash "$GITHUB_ACTION_PATH/.github/action.sh"
