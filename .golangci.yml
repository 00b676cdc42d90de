version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, gocritic, misspell, nolintlint, revive, unconvert, unparam, usestdlibvars]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    # Unchecked Close, Remove and Fprint calls; and comments on names that explain themselves.
    presets: [std-error-handling, comments]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [postern]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
