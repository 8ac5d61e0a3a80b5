version: 2
project_name: ddlgate

builds:
  - main: ./cmd/ddlgate
    env: [CGO_ENABLED=0]
    flags: [-trimpath]
    ldflags: ["-s -w -X ddlgate/internal/cli.version={{ .Version }}"]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - LICENSE
      - README*
      - docs/*.md
      - src: internal/cli/completions/*
        dst: completions
        strip_parent: true

nfpms:
  - formats: [deb, rpm]
    file_name_template: "{{ .ConventionalFileName }}"
    maintainer: The ddlgate project
    description: Checks, sizes and runs ClickHouse DDL without blocking the cluster
    license: Apache-2.0
    section: database
    # For --since, and for TLS.
    recommends: [git, ca-certificates]
    contents:
      - src: internal/cli/completions/ddlgate.bash
        dst: /usr/share/bash-completion/completions/ddlgate
      - src: internal/cli/completions/ddlgate.fish
        dst: /usr/share/fish/vendor_completions.d/ddlgate.fish
      - src: internal/cli/completions/ddlgate.zsh
        dst: /usr/share/zsh/vendor-completions/_ddlgate
        packager: deb
      - src: internal/cli/completions/ddlgate.zsh
        dst: /usr/share/zsh/site-functions/_ddlgate
        packager: rpm
      - src: LICENSE
        dst: /usr/share/doc/ddlgate/copyright
        packager: deb
      - src: LICENSE
        dst: /usr/share/licenses/ddlgate/LICENSE
        type: license
        packager: rpm
      - src: docs/*.md
        dst: /usr/share/doc/ddlgate/

checksum:
  name_template: checksums.txt
