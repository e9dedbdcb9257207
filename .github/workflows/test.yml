name: test

on: [push, pull_request]

permissions:
  contents: read

env:
  ORDLIB_REQUIRE_LIGHTGBM: "1"

jobs:
  conda:
    runs-on: ubuntu-latest
    defaults:
      run:
        # A login shell activates the environment. Elsewhere it could put another Python first.
        shell: bash -el {0}
    steps:
      - uses: actions/checkout@v6
      - uses: mamba-org/setup-micromamba@v3
        with:
          environment-file: environment.yml
      - run: pytest -q
      - run: python -m tools.pdf
  pinned:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - run: "python -m pip install --only-binary :all: --no-binary mord -r requirements.txt"
      - run: "python -m pip install --only-binary :all: -r requirements-recipes.txt"
      - if: runner.os == 'macOS'
        run: brew install libomp
      - run: python -m pip install --no-deps -e .
      - run: python -m pytest -q
  lowest:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install uv
      - run: uv pip install --system --resolution lowest-direct -e ".[files,notebooks,site,test]"
      - run: uv pip install --system --no-deps -r requirements-recipes.txt
      - run: python -m pytest -q --nbval-lax
  lint:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make lint
