# For a repository with specs in nodes/, their rendered outputs committed in
# dist/, and a clone of fcos-prep as the submodule tools/fcos-prep.
name: nodes

on: [pull_request]

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
      - uses: actions/setup-go@v5
        with:
          go-version-file: tools/fcos-prep/go.mod
          cache-dependency-path: tools/fcos-prep/go.sum
      - run: go install ./cmd/fcos-prep
        working-directory: tools/fcos-prep
      - run: fcos-prep build --check --strict --report github --out dist nodes/*.yaml
