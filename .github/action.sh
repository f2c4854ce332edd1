#!/usr/bin/env bash
# The body of the GitHub Action. Its inputs are the variables that action.yml sets.
set -euo pipefail

fail() {
    echo "::error::$1"
    exit 1
}

api() {
    curl --silent --show-error --fail --header "Authorization: Bearer $COMMENT_TOKEN" \
        --header "Accept: application/vnd.github+json" "$@"
}

# Prints the id of the comment that starts with the mark, if there is one. A person's quote of it is not it.
marked_comment() {
    local page=1 comments found
    while comments=$(api "$1?per_page=100&page=$page"); do
        found=$(jq --arg mark "$2" \
            'first(.[] | select(.user.type == "Bot" and (.body | startswith($mark))) | .id)' <<<"$comments")
        if [ -n "$found" ] || [ "$(jq length <<<"$comments")" != 100 ]; then
            echo "$found"
            return
        fi
        page=$((page + 1))
    done
    return 1
}

# A pull request gets one comment for each stack, found again by a mark that does not show.
comment() {
    local issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues mark earlier
    mark="<!-- topoplan $(printf '%s\n' "$STACK_PATH" "$VAR_FILE" "$MORE_ARGUMENTS" | git hash-object --stdin) -->"
    earlier=$(marked_comment "$issues/$PULL_REQUEST/comments" "$mark") || return
    local request=(--request POST "$issues/$PULL_REQUEST/comments")
    [ -z "$earlier" ] || request=(--request PATCH "$issues/comments/$earlier")
    jq --raw-input --slurp --arg mark "$mark" '{body: ($mark + "\n" + .)}' "$1" |
        api --header "Content-Type: application/json" --data-binary @- --output /dev/null "${request[@]}"
}

# Publishes a refused plan too, and only then fails.
plan() {
    local markdown status=0
    markdown=$(mktemp "$RUNNER_TEMP/topoplan-XXXXXX")
    topoplan plan "$@" --format markdown --detailed-exitcode >"$markdown" || status=$?
    cat "$markdown" >>"$GITHUB_STEP_SUMMARY"
    echo "markdown=$markdown" >>"$GITHUB_OUTPUT"
    if [ -n "$COMMENT_TOKEN" ] && [ -n "$PULL_REQUEST" ] && [ -s "$markdown" ]; then
        comment "$markdown" || fail "the comment could not be posted; the job needs 'pull-requests: write'"
    fi
    case $status in
    0) changes=false ;;
    2) changes=true ;;
    *) exit "$status" ;;
    esac
    echo "changes=$changes" >>"$GITHUB_OUTPUT"
}

[ -n "$TOPOPLAN_STATE" ] || fail "the input 'state' is empty; pull requests from forks get no secrets"

arguments=("$STACK_PATH" --require-state)
[ -z "$VAR_FILE" ] || arguments+=(--var-file "$VAR_FILE")
while IFS= read -r argument; do
    [ -z "$argument" ] || arguments+=("$argument")
done <<<"$MORE_ARGUMENTS"

case $COMMAND in
plan)
    if [ -n "$PLAN_FILE" ]; then
        mkdir -p "$(dirname "$PLAN_FILE")"
        arguments+=(--out "$PLAN_FILE")
    fi
    plan "${arguments[@]}"
    ;;
drift)
    plan "${arguments[@]}"
    [ "$changes" = false ] || fail "what exists differs from the files; the job's summary has the plan"
    ;;
apply)
    [ -n "$PLAN_FILE" ] || fail "'apply' needs the reviewed plan as the input 'plan-file'"
    topoplan apply "${arguments[@]}" --auto-approve --expect-plan "$PLAN_FILE"
    ;;
*) fail "the input 'command' must be plan, apply or drift" ;;
esac
