# Copy this to .github/workflows/ddlgate.yml, and set the repository variable
# DDLGATE_REPOSITORY to the OWNER/NAME of your copy of ddlgate.
name: ddlgate

on: pull_request

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
    services:
      scratch: # the statements are rehearsed here
        image: clickhouse/clickhouse-server:26.3 # the release that you run
        env:
          CLICKHOUSE_PASSWORD: scratch
        ports: ["9000:9000"]
        options: --health-cmd "wget -qO- http://127.0.0.1:8123/ping" --health-interval 2s --health-retries 30
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0 # the merge base must be there
      - uses: actions/checkout@v6
        with:
          repository: ${{ vars.DDLGATE_REPOSITORY }} # a private one also needs a token
          path: .ddlgate-action
      - uses: ./.ddlgate-action
        with:
          paths: migrations
          rehearse: clickhouse://default:scratch@localhost:9000
