version: "2"

run:
  build-tags: [boot, tools]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - depguard
    - errorlint
    - forbidigo
    - funlen
    - gochecknoinits
    - gocritic
    - misspell
    - nilnesserr
    - revive
    - unconvert
    - unparam
  settings:
    funlen: {lines: 70, statements: 50}
    forbidigo:
      forbid:
        - {pattern: '^(os\.(Stdin|Stdout|Stderr|Exit|Args)|fmt\.Print.*)$', msg: only internal/cli touches the process's streams}
    # Data flows one way; docs/architecture.md draws the layers.
    depguard:
      rules:
        butane:
          files: ["$all", "!**/internal/config/coreos/**"]
          deny: [{pkg: github.com/coreos/butane, desc: only internal/config/coreos imports Butane}]
        flags:
          files: ["$all", "!**/internal/cli/**"]
          deny: [{pkg: github.com/spf13/pflag, desc: only internal/cli has flags}]
        offline:
          files: ["$all"]
          deny: [{pkg: net/http, desc: nothing uses the network}]
        foundations:
          list-mode: lax
          files:
            - "**/pkg/{diag,users}/*.go"
            - "**/internal/{atomicfile,finding,graph,jsonschema,paths,report,shell,suggest,systemd,udev,yamldoc}/*.go"
          deny: [{pkg: github.com/fcos-prep/fcos-prep, desc: a layer imports only itself and those below}]
          allow:
            - github.com/fcos-prep/fcos-prep/pkg/diag
            - github.com/fcos-prep/fcos-prep/pkg/users
            - github.com/fcos-prep/fcos-prep/internal/finding
        reading-and-model:
          list-mode: lax
          files: ["**/internal/{butane,distro,ignition,join,load,machine,ordering,spec}/*.go"]
          deny:
            - {pkg: github.com/fcos-prep/fcos-prep/internal/plan, desc: the plan is made from the model}
            - &emit {pkg: github.com/fcos-prep/fcos-prep/internal/emit, desc: files are written from the plan}
            - &lint {pkg: github.com/fcos-prep/fcos-prep/internal/lint, desc: only the pipeline runs the checks}
            - &host {pkg: github.com/fcos-prep/fcos-prep/internal/host, desc: rendering never looks at this machine}
            - &exec {pkg: os/exec, desc: rendering runs no program}
        plan:
          list-mode: lax
          files: ["**/internal/plan/*.go"]
          deny:
            - *emit
            - *lint
            - *host
            - &disk {pkg: os, desc: the result depends on the input alone}
            - &clock {pkg: time, desc: the result depends on the input alone}
            - &translation {pkg: github.com/fcos-prep/fcos-prep/internal/config/coreos, desc: only the pipeline translates}
        emit-and-lint:
          list-mode: lax
          files: ["**/internal/{emit,lint}/*.go"]
          deny: [*lint, *host, *disk, *clock, *translation]
        pipeline:
          list-mode: lax
          files: ["**/internal/pipeline/*.go", "!$test"]
          deny: [*host, *exec, *clock]
  exclusions:
    rules:
      - {path: "^(cmd|internal/(cli|cmd|harness/probe))/|_test\\.go$", linters: [forbidigo]}
