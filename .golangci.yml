version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - gocritic
    - misspell # with no locale, so British and American spellings both pass
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars

  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    forbidigo:
      analyze-types: true
      forbid:
        - {pattern: '^parser\.(Mask|File\.Redact)$', msg: text is hidden by internal/secret alone}
        - {pattern: '^schema\.Table\.(Columns|Indexes|Projections|Constraints)$', msg: 'a long list is not in its field: call AllColumns or the like'}
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true

    # parser, schema, estimator, rules and reports are pure, and each imports
    # only those before it.
    depguard:
      rules:
        pure:
          list-mode: lax
          files:
            - ${config-path}/parser/**
            - ${config-path}/schema/**
            - ${config-path}/estimator/**
            - ${config-path}/rules/**
            - ${config-path}/reports/**
            - "!$test"
          allow: [net/url$, net/netip$]
          deny:
            - {pkg: net, desc: public packages use no network}
            - {pkg: database/sql, desc: public packages use no network}
            - {pkg: github.com/ClickHouse/, desc: public packages use no network}
            - {pkg: github.com/go-zookeeper/, desc: public packages use no network}
            - {pkg: os/exec, desc: public packages run no programs}
            - {pkg: os/signal, desc: public packages use no terminal}
            - {pkg: golang.org/x/term, desc: public packages use no terminal}
            - {pkg: ddlgate/internal/chtest, desc: not pure}
            - {pkg: ddlgate/internal/cli, desc: not pure}
            - {pkg: ddlgate/internal/client, desc: not pure}
            - {pkg: ddlgate/internal/cluster, desc: not pure}
            - {pkg: ddlgate/internal/config, desc: not pure}
            - {pkg: ddlgate/internal/gate, desc: not pure}
            - {pkg: ddlgate/internal/queue, desc: not pure}
            - {pkg: ddlgate/internal/runner, desc: not pure}
            - {pkg: ddlgate/internal/source, desc: not pure}
        before-schema:
          list-mode: lax
          files: ["${config-path}/parser/**", "!$test"]
          deny: [{pkg: ddlgate/schema, desc: it comes later in the pipeline}]
        before-estimator:
          list-mode: lax
          files: ["${config-path}/{parser,schema}/**", "!$test"]
          deny: [{pkg: ddlgate/estimator, desc: it comes later in the pipeline}]
        before-rules:
          list-mode: lax
          files: ["${config-path}/{parser,schema,estimator}/**", "!$test"]
          deny: [{pkg: ddlgate/rules, desc: it comes later in the pipeline}]
        before-reports:
          list-mode: lax
          files: ["${config-path}/{parser,schema,estimator,rules}/**", "!$test"]
          deny: [{pkg: ddlgate/reports, desc: it comes later in the pipeline}]

  exclusions:
    rules:
      # A journal's digests must never change, whatever else comes to be hidden.
      - linters: [forbidigo]
        text: internal/secret alone
        path: '(^|/)(parser/|internal/secret/|internal/journal/digest\.go)'
      - linters: [forbidigo]
        text: a long list
        path: '(^|/)schema/(table_lists\.go|\w+_test\.go)$'
      - linters: [errcheck]
        source: '^\s*defer .*\.Close\(.*\)$'

formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [ddlgate]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
