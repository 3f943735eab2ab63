PYTHON ?= python3
BIN := .venv/bin
OLDEST ?= .venv/oldest
INSTALL := $(BIN)/python -m pip install --quiet --constraint constraints.txt --editable

.PHONY: train test test-slow test-oldest lint

# For example: make train ARGS="russian --minutes 10"
train: .venv/.installed
	$(BIN)/checkers train $(ARGS)

test: lint
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-slow: .venv/.installed-dev
	$(BIN)/pytest -m slow

# Tests that need another development tool or a peer are skipped or left out. The kernel cache is
# kept apart, since two versions of Numba would overwrite each other's.
test-oldest:
	$(PYTHON) -m venv --clear $(OLDEST)
	$(OLDEST)/bin/python -m pip install --quiet uv pytest playwright
	$(OLDEST)/bin/uv pip install --quiet --python $(OLDEST) --resolution lowest-direct \
		--editable ".[dask,notebooks]"
	NUMBA_CACHE_DIR=$(abspath $(OLDEST))/kernels $(OLDEST)/bin/pytest \
		--ignore tests/gpu --ignore tests/install $(ARGS)

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	$(INSTALL) ".[dev,examples]"
	touch $@
