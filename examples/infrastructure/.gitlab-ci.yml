# CI/CD variables, all masked: TOPOPLAN_READ_STATE; TOPOPLAN_RESERVE_STATE; TOPOPLAN_STATE, protected; and
# GITLAB_TOKEN, a project access token with the role Reporter and the scope `api`. Add a nightly schedule.
stages: [test, deploy]

default:
  image: python:3.12
  before_script:
    - apt-get update -qq && apt-get install -y -qq jq
    - pip install -r requirements.txt

variables:
  PROJECT: $CI_API_V4_URL/projects/$CI_PROJECT_ID
  GIT_DEPTH: "0"

test:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - pytest

plan:
  stage: test
  resource_group: mr-$CI_MERGE_REQUEST_IID # GitLab wants uploads to one package made one at a time
  environment: # GitLab stops it when the merge request is closed or merged
    name: plan/mr-$CI_MERGE_REQUEST_IID
    on_stop: release
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - git fetch --quiet origin "$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - git -c user.name=plan -c user.email=plan@localhost merge --no-edit FETCH_HEAD
    - |
      status=0
      TOPOPLAN_STATE=$TOPOPLAN_RESERVE_STATE topoplan plan --all --require-state \
        --reserve "mr-$CI_MERGE_REQUEST_IID" --format markdown --out workspace.plan > plan.md || status=$?
      if [ -s plan.md ]; then
        curl -sSf -o /dev/null -H "PRIVATE-TOKEN: $GITLAB_TOKEN" --data-urlencode body@plan.md \
          "$PROJECT/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
      [ "$status" = 0 ]
    # The package registry keeps the plan where the pipeline of the merge can find it.
    - |
      head=${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-$CI_COMMIT_SHA}
      curl -sSf -o /dev/null -H "JOB-TOKEN: $CI_JOB_TOKEN" --upload-file workspace.plan \
        "$PROJECT/packages/generic/plans/mr-$CI_MERGE_REQUEST_IID/$head.plan"

release:
  stage: test
  resource_group: mr-$CI_MERGE_REQUEST_IID
  environment:
    name: plan/mr-$CI_MERGE_REQUEST_IID
    action: stop
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
      when: manual
      allow_failure: true
  script:
    # A merged request keeps its values until they are applied.
    - |
      state=$(curl -sSf -H "PRIVATE-TOKEN: $GITLAB_TOKEN" "$PROJECT/merge_requests/$CI_MERGE_REQUEST_IID" | jq -r .state)
      if [ "$state" != merged ]; then
        TOPOPLAN_STATE=$TOPOPLAN_RESERVE_STATE topoplan state release "mr-$CI_MERGE_REQUEST_IID"
      fi

# It applies every merge since the last pipeline that succeeded, and refuses what their plans did not show.
apply:
  stage: deploy
  resource_group: ledger
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    # The branch as it is now, in whatever order the jobs start.
    - git fetch --quiet origin "$CI_DEFAULT_BRANCH" && git checkout --quiet --detach FETCH_HEAD
    - |
      api() { curl -sSf -H "PRIVATE-TOKEN: $GITLAB_TOKEN" "$PROJECT/$1"; }
      applied=$(api "pipelines?ref=$CI_DEFAULT_BRANCH&source=push&status=success&per_page=1" | jq -r '.[0].sha // ""')
      plans=$(mktemp -d)
      requests=()
      for commit in $(git rev-list --first-parent --max-count=100 --ignore-missing HEAD ${applied:+"^$applied"}); do
        request=$(api "repository/commits/$commit/merge_requests" |
          jq -r 'first(.[] | select(.state == "merged") | "mr-\(.iid)/\(.sha)")')
        if [ -z "$request" ] || ! curl -sSfL -H "JOB-TOKEN: $CI_JOB_TOKEN" -o "$plans/${request%/*}.plan" \
          "$PROJECT/packages/generic/plans/$request.plan"; then
          echo "The commit $commit has no reviewed plan"
        fi
        [ -z "$request" ] || requests+=("${request%/*}")
      done
    - topoplan apply --all --require-state --auto-approve --reviewed "$plans"
    - for request in "${requests[@]}"; do topoplan state release "$request"; done

drift:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - TOPOPLAN_STATE=$TOPOPLAN_READ_STATE topoplan plan --all --require-state --detailed-exitcode
