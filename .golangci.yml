version: "2"

run:
  build-tags: [e2e]

linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - forbidigo
    - gocognit
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln, (io.Closer).Close]
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker|Local)$
          msg: this package takes time as an argument
        - pattern: ^fmt\.Print.*$
          msg: this package does no I/O
    depguard:
      rules:
        pure:
          files: ["**/forecast/**", "**/schedule/*.go", "**/evaluate/**", "!$test"]
          list-mode: lax
          allow: [github.com/floorcast/floorcast/internal/prose]
          deny:
            - {pkg: os, desc: this package does no I/O}
            - {pkg: net, desc: this package does no I/O}
            - {pkg: log, desc: this package does no I/O}
            - {pkg: github.com/floorcast/floorcast/ingest, desc: data flows from ingest to here}
            - {pkg: github.com/floorcast/floorcast/internal, desc: this package is a library}
            - {pkg: github.com/floorcast/floorcast/schedule/target, desc: targets do I/O}
        forecast:
          files: ["**/forecast/**", "!$test"]
          deny:
            - {pkg: github.com/floorcast/floorcast/schedule, desc: data flows from forecast to schedule}
            - {pkg: github.com/floorcast/floorcast/evaluate, desc: evaluate replays forecast}
        schedule:
          files: ["**/schedule/**", "!$test"]
          deny:
            - {pkg: github.com/floorcast/floorcast/evaluate, desc: evaluate replays schedule}
        service:
          files: ["**/internal/service/**", "!$test"]
          deny:
            - {pkg: github.com/floorcast/floorcast/internal/api, desc: handlers read the service}
            - {pkg: github.com/floorcast/floorcast/internal/web, desc: pages read the service}
  exclusions:
    presets: [std-error-handling]
    rules:
      - linters: [forbidigo]
        path-except: ^(forecast/|evaluate/|schedule/[^/]+$)
      - linters: [forbidigo]
        path: _test\.go$

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/floorcast/floorcast]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
