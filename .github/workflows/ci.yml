name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run
        env:
          UV_PYTHON: ${{ matrix.python }}

  benchmarks:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install asv virtualenv
      - run: asv machine --yes
      - name: Statistical quality, which has no noise
        run: asv continuous --show-stderr --bench track_ --factor 1.02 "$BASE" HEAD
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
      - name: Time and memory, on a shared runner
        run: asv continuous --show-stderr --bench 'time_|peakmem_' --factor 1.5 "$BASE" HEAD
        env:
          BASE: ${{ github.event.pull_request.base.sha }}
