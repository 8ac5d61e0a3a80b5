# Add this to .gitlab-ci.yml, and set the CI/CD variable DDLGATE_IMAGE to an
# image that you built from ddlgate's Dockerfile.
ddlgate:
  image:
    name: $DDLGATE_IMAGE
    entrypoint: [""]
  services:
    - name: clickhouse/clickhouse-server:26.3 # the release that you run
      alias: scratch
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0" # the merge base must be there
    CLICKHOUSE_SKIP_USER_SETUP: "1" # lets the job into the service
    DDLGATE_REHEARSE: clickhouse://scratch:9000
  script:
    - ddlgate lint migrations --since "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --report-file gitlab=gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
