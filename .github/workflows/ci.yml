name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        script: [run]
        python: ["3.11", "3.12", "3.13", "3.14", "3.15"]
        include:
          - { script: lowest, python: "3.11" }
          - { script: newest, python: "3.15" }
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/${{ matrix.script }}
        env:
          UV_PYTHON: ${{ matrix.python }}

  other-systems:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
        python: ["3.11", "3.12", "3.13", "3.14", "3.15"]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'macOS'
        run: brew install libomp
      - run: pip install --constraint .ci/constraints.txt uv
      - run: uv pip install --system --constraint .ci/constraints.txt --editable . --group test
      - run: ordbench run --plugins all
      - run: pytest

  benchmarks:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - run: pip install asv virtualenv
      - run: asv machine --yes
      - name: Statistical quality and allocation, which have no noise
        run: asv continuous --show-stderr --bench track_ --factor 1.02 "$BASE" HEAD
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
      - name: Time and memory, on a shared runner
        run: asv continuous --show-stderr --bench 'time_|peakmem_' --factor 1.15 "$BASE" HEAD
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
