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
        steps: [oldest, newest ownership packages, official, numpy downstream]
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
            3.14
      - name: Get the official suite
        if: matrix.steps == 'official'
        uses: actions/checkout@v5
        with:
          repository: data-apis/array-api-tests
          ref: 55fcc60179efa2680ddd6cd926ddf17b83530e2b
          path: build/array-api-tests
          persist-credentials: false
      - name: Get the text of the standard, which the suite reads
        if: matrix.steps == 'official'
        uses: actions/checkout@v5
        with:
          repository: data-apis/array-api
          ref: 8884c406ff8a3b81ab836cefcacb08bc4a92ae18
          path: build/array-api-tests/array-api
          persist-credentials: false
      - run: .ci/run ${{ matrix.steps }}
        env:
          ARRAY_API_TESTS_DIR: ${{ github.workspace }}/build/array-api-tests

  metal:
    name: tests and check on the GPU (macos-15)
    runs-on: macos-15
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: make env VENV=.venv
      - name: Look for a GPU, which a virtual machine may lack
        id: devices
        run: |
          script='import mlx_array_api as xp; print("gpu" in xp.__array_namespace_info__().devices())'
          found=$(.venv/bin/python -c "$script")
          echo "gpu=$found" >> "$GITHUB_OUTPUT"
          if [[ $found != True ]]; then echo "::warning::NOT RUN on Metal: this runner has no GPU."; fi
      - run: .venv/bin/python -m mlx_array_api check
      - name: Run the tests on the GPU
        if: ${{ !cancelled() && steps.devices.outputs.gpu == 'True' }}
        run: make test VENV=.venv ARGS="--device gpu -n 2 --dist loadfile"
