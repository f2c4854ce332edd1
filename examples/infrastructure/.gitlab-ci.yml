# CI/CD variables, all masked: TOPOPLAN_READ_STATE; TOPOPLAN_STATE, protected; and GITLAB_TOKEN, a
# project access token with the role Reporter and the scope `api`. Add a nightly pipeline schedule.
stages: [test, deploy]

default:
  image: python:3.12
  before_script:
    - apt-get update -qq && apt-get install -y -qq jq
    - pip install -r requirements.txt

variables:
  PROJECT: $CI_API_V4_URL/projects/$CI_PROJECT_ID

.each-stack:
  parallel:
    matrix:
      - {STACK: platform, DIRECTORY: stacks/platform}
      - {STACK: app-dev, DIRECTORY: stacks/app, VARS: stacks/app/dev.vars.yaml}
      - {STACK: app-prod, DIRECTORY: stacks/app, VARS: stacks/app/prod.vars.yaml}

test:
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - pytest

plan:
  extends: .each-stack
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    - |
      status=0
      TOPOPLAN_STATE=$TOPOPLAN_READ_STATE topoplan plan "$DIRECTORY" ${VARS:+--var-file "$VARS"} \
        --require-state --format markdown --out "$STACK.plan" > plan.md || status=$?
      if [ -s plan.md ]; then
        curl -sSf -o /dev/null -H "PRIVATE-TOKEN: $GITLAB_TOKEN" --data-urlencode body@plan.md \
          "$PROJECT/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      fi
      [ "$status" = 0 ]
    # The package registry keeps the plan where the pipeline of the merge can find it.
    - |
      curl -sSf -o /dev/null -H "JOB-TOKEN: $CI_JOB_TOKEN" --upload-file "$STACK.plan" \
        "$PROJECT/packages/generic/plans/mr-$CI_MERGE_REQUEST_IID/$STACK.plan"

apply:
  stage: deploy
  resource_group: ledger
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - |
      api() { curl -sSfL -H "$1" "$PROJECT/$2"; }
      request=$(api "PRIVATE-TOKEN: $GITLAB_TOKEN" "repository/commits/$CI_COMMIT_SHA/merge_requests" |
        jq 'first(.[] | select(.state == "merged") | .iid)')
      if [ -z "$request" ]; then
        echo "This commit came from no merge request, so it has no reviewed plan"
        exit 1
      fi
      for name in platform app-dev app-prod; do
        api "JOB-TOKEN: $CI_JOB_TOKEN" "packages/generic/plans/mr-$request/$name.plan" > "$name.plan"
      done
    - topoplan apply stacks/platform --require-state --auto-approve --expect-plan platform.plan
    - topoplan apply stacks/app --var-file stacks/app/dev.vars.yaml --require-state --auto-approve --expect-plan app-dev.plan
    - topoplan apply stacks/app --var-file stacks/app/prod.vars.yaml --require-state --auto-approve --expect-plan app-prod.plan

drift:
  extends: .each-stack
  stage: test
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  script:
    - TOPOPLAN_STATE=$TOPOPLAN_READ_STATE topoplan plan "$DIRECTORY" ${VARS:+--var-file "$VARS"} --require-state --detailed-exitcode
