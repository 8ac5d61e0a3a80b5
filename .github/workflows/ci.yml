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
    name: test (${{ matrix.clickhouse || 'libchdb' }})
    strategy:
      fail-fast: false
      matrix:
        # libchdb, and an official build of each LTS release that ClickHouse supports.
        clickhouse: ["", 26.3.19.3, 26.8.2.7]
    runs-on: ubuntu-latest
    # The tests of `client` need Debian 12's clickhouse-client.
    container: golang:1.26-bookworm
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - name: Let Go read the revision of a checkout that another user owns
        run: git config --system --add safe.directory "$GITHUB_WORKSPACE"
      - name: Install the official build
        if: matrix.clickhouse != ''
        env:
          VERSION: ${{ matrix.clickhouse }}
        run: |
          archive=clickhouse-common-static-$VERSION-amd64.tgz
          cd "$RUNNER_TEMP"
          curl --fail --silent --show-error --location --retry 3 --remote-name-all \
            "https://packages.clickhouse.com/tgz/lts/$archive" "https://packages.clickhouse.com/tgz/lts/$archive.sha512"
          echo "$(cut -d ' ' -f 1 "$archive.sha512")  $archive" | sha512sum --check
          tar --extract --file "$archive" --strip-components 3 "clickhouse-common-static-$VERSION/usr/bin/clickhouse"
          echo "DDLGATE_TEST_CLICKHOUSE=$PWD/clickhouse" >>"$GITHUB_ENV"
      - run: scripts/test
