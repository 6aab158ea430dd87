name: Test and build wheels

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, macos-15-intel, windows-latest]
        python: ["3.10", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - name: Build the wheel, and score the demo with it
        run: |
          python -m pip wheel --no-deps --wheel-dir dist .
          python -m pip install dist/*.whl
          voc-eval evaluate fixtures/demo/dataset fixtures/demo/good | grep "mAP 82.60"
          python scripts/check_install.py
      # One wheel serves every version of Python.
      - uses: actions/upload-artifact@v4
        if: matrix.python == '3.10'
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl
      - name: Test
        run: |
          python -m pip install --editable ".[test]"
          python -m pytest --slow

  docs:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: python -m pip install --editable ".[docs,lint]"
      - run: mkdocs build --strict
      - uses: actions/upload-artifact@v4
        with:
          name: manual
          path: site
