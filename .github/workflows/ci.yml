name: CI
on:
  pull_request:
  push:
    branches: [main]
permissions: {}
concurrency: {group: "ci-${{ github.ref }}", cancel-in-progress: true}
jobs:
  checks:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: actions/setup-python@v7
        with: {python-version: "3.11"}
      - uses: mamba-org/setup-micromamba@v3
        with: {init-shell: none}
      # The heavy tests build images and change user, which takes root.
      - run: sudo --preserve-env=CI env PATH="$PATH" bash .ci/run
  newer-python:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    strategy:
      matrix:
        python: ["3.13", "3.14"] # the image's, and that of ubuntu-latest
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@v7
        with: {persist-credentials: false}
      - uses: actions/setup-python@v7
        with: {python-version: "${{ matrix.python }}"}
      - run: make test
