rules: {data-loss: error}
exclude: [old/**]
on-cluster: require
vars: {DB: shop}
server-version: "25.8"
fail-on: warning
schema: [schema.sql]
max-rewrite: 1GiB
max-removed: 1000
allow-rewrite-below: 1MiB
no-probe: true
blocked-after: 1m
wait: 1m
timeout: 1h
ddl-path: /ddl
cluster: main
journal: journal.jsonl
baseline: 001_first.sql
history-table: versions
