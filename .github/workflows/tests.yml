name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version-file: .python-version
      - run: .ci/run

  # The other tests use signals, bash and Triton, or compare results to the last bit.
  main-job:
    runs-on: ${{ matrix.system }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - {system: windows-latest, resolution: highest}
          - {system: macos-latest, resolution: highest}
          - {system: ubuntu-latest, resolution: lowest-direct}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: astral-sh/setup-uv@v6
        with:
          activate-environment: true
      - run: uv pip install --torch-backend cpu --resolution ${{ matrix.resolution }} ".[export,serve]"
      - run: uv pip install pytest hypothesis httpx
      - run: pytest tests/test_main_job.py tests/text tests/nn/test_crf.py tests/nn/test_head.py
