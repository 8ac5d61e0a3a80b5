- id: ddlgate
  name: ddlgate
  description: Check ClickHouse migrations for statements that block the cluster or lose data
  language: golang
  entry: ddlgate lint
  files: '(?i)\.sql$'
  # The files of a folder are one history, so they go to one process.
  require_serial: true
