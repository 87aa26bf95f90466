name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  checks:
    name: ${{ matrix.steps }} (${{ matrix.os }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, macos-15] # macos-15 is Apple silicon
        steps: [oldest, newest packages, official, downstream]
        include:
          - os: ubuntu-24.04
            steps: lint manual
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0 # pip clones the checkout, to try the git URL
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: |
            3.11
            3.13
      - name: Get the official suite
        if: matrix.steps == 'official'
        uses: actions/checkout@v5
        with:
          repository: data-apis/array-api-tests
          ref: 55fcc60179efa2680ddd6cd926ddf17b83530e2b
          submodules: true
          path: build/array-api-tests
          persist-credentials: false
      - run: .ci/run ${{ matrix.steps }}
        env:
          ARRAY_API_TESTS_DIR: ${{ github.workspace }}/build/array-api-tests
