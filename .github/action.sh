#!/usr/bin/env bash
# The body of the GitHub Action. Its inputs are the variables that action.yml sets.
set -euo pipefail

fail() {
    echo "::error::$1"
    exit 1
}

# The caller sets $token.
api() {
    curl --silent --show-error --fail --header "Authorization: Bearer $token" \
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

# A pull request gets one comment for each workspace or stack, found again by a mark that does not show.
comment() {
    local token=$COMMENT_TOKEN issues=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/issues mark earlier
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

# GitHub cancels a waiting run when another queues, so this one may have several merges to apply.
apply_merged() {
    local token=$REVIEW_TOKEN repository=$GITHUB_API_URL/repos/$GITHUB_REPOSITORY
    local workflow=${GITHUB_WORKFLOW_REF%%@*} plans applied commits commit pull head archive numbers=()
    plans=$(mktemp -d "$RUNNER_TEMP/reviewed-XXXXXX")
    [ "$(git rev-parse --is-shallow-repository)" = false ] || fail "the checkout needs 'fetch-depth: 0'"
    applied=$(api --get --data-urlencode "branch=$GITHUB_REF_NAME" --data status=success --data per_page=1 \
        "$repository/actions/workflows/${workflow##*/}/runs" | jq --raw-output '.workflow_runs[0].head_sha // ""') ||
        fail "the earlier runs could not be read; the job needs 'actions: read'"
    commits=$(git rev-list --first-parent --max-count=100 --ignore-missing HEAD ${applied:+"^$applied"})
    for commit in $commits; do
        pull=$(api "$repository/commits/$commit/pulls" |
            jq --raw-output 'first(.[] | select(.merged_at) | "\(.number) \(.head.sha)")') ||
            fail "the pull requests could not be read; the job needs 'pull-requests: read'"
        head=${pull#* }
        if [ -z "$pull" ]; then
            echo "::warning::$commit came from no pull request, so it has no reviewed plan"
        elif mkdir "$plans/$head" 2>/dev/null; then # a rebase merge has several commits
            numbers+=("${pull% *}")
            archive=$(api "$repository/actions/artifacts?name=plan-$head" | jq --raw-output --arg head "$head" \
                '[.artifacts[] | select(.workflow_run.head_sha == $head and (.expired | not))]
                | max_by(.created_at) | .archive_download_url // ""')
            if [ -z "$archive" ]; then
                echo "::warning::the last commit of pull request ${pull% *} has no reviewed plan"
                continue
            fi
            api --location --output "$plans/$head.zip" "$archive"
            python -m zipfile --extract "$plans/$head.zip" "$plans/$head"
        fi
    done
    topoplan apply "$@" --auto-approve --reviewed "$plans"
    # The apply used up what it needed. Releasing at the merge would have come too soon.
    for pull in "${numbers[@]}"; do
        topoplan state release "pr-$pull"
    done
}

[ -n "$TOPOPLAN_STATE" ] || fail "the input 'state' is empty; pull requests from forks get no secrets"

arguments=("$STACK_PATH" --require-state)
if grep --quiet --no-messages --extended-regexp "(^|[{,] *)[\"']?stacks[\"']? *:" "$STACK_PATH/workspace.yaml"; then
    arguments+=(--all)
fi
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
    [ -z "$RESERVE" ] || arguments+=("--reserve=$RESERVE")
    plan "${arguments[@]}"
    ;;
drift)
    plan "${arguments[@]}"
    [ "$changes" = false ] || fail "what exists differs from the files; the job's summary has the plan"
    ;;
apply)
    if [ -n "$PLAN_FILE" ]; then
        topoplan apply "${arguments[@]}" --auto-approve --expect-plan "$PLAN_FILE"
    elif [ -n "$REVIEW_TOKEN" ]; then
        apply_merged "${arguments[@]}"
    else
        fail "'apply' needs the reviewed plan as the input 'plan-file', or a 'review-token' to find it with"
    fi
    ;;
release)
    [ -n "$RESERVE" ] || fail "'release' needs the reservation's name as the input 'reserve'"
    topoplan state release -- "$RESERVE"
    ;;
*) fail "the input 'command' must be plan, apply, drift or release" ;;
esac
