name: ddlgate
description: Check the ClickHouse migrations that a change adds or edits
branding:
  icon: database
  color: yellow

inputs:
  paths:
    description: Files, folders or globs, one on each line.
    required: true
  command:
    description: lint, or plan to size the statements against a server.
    default: lint
  since:
    description: >-
      Report only on what changed since this revision. `auto` takes the branch that the change is
      bound for, and `none` reports on everything.
    default: auto
  args:
    description: More arguments, divided by white space. Quotes keep a value together.
    default: ""
  rehearse:
    description: >-
      The DSN of an empty scratch server, such as a service container, or a clickhouse program.
      The statements are run there first.
    default: ""
  sarif-file:
    description: Also write SARIF to this file.
    default: ""

outputs:
  exit-code:
    description: ddlgate's exit code.
    value: ${{ steps.gate.outputs.exit-code }}
  markdown-file:
    description: A file with the report as Markdown, ready to be a comment.
    value: ${{ steps.gate.outputs.markdown-file }}

runs:
  using: composite
  steps:
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache: false
    - id: gate
      shell: bash
      # Values travel in the environment, so that none is ever read as shell code.
      run: bash "$GITHUB_ACTION_PATH/scripts/action"
      env:
        INPUT_PATHS: ${{ inputs.paths }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_SINCE: ${{ inputs.since }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_REHEARSE: ${{ inputs.rehearse }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        EVENT_BASE: ${{ github.event.merge_group.base_sha || github.event.before }}
        DEFAULT_BRANCH: ${{ github.event.repository.default_branch }}
