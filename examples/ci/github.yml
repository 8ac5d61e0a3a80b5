# Copy this to .github/workflows/ddlgate.yml, and set the repository variable
# DDLGATE_REPOSITORY to the OWNER/NAME of your copy of ddlgate.
name: ddlgate

on: pull_request

permissions:
  contents: read

jobs:
  lint:
    runs-on: ubuntu-latest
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
