# Add this to .gitlab-ci.yml, and set the CI/CD variable DDLGATE_IMAGE to an
# image that you built from ddlgate's Dockerfile.
ddlgate:
  image:
    name: $DDLGATE_IMAGE
    entrypoint: [""]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0" # the merge base must be there
  script:
    - ddlgate lint migrations --since "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --report-file gitlab=gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
