name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    # The cluster tests need Debian 12's ClickHouse.
    container: golang:1.26-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Let Go read the revision of a checkout that another user owns
        run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - run: scripts/test
