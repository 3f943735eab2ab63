PYTHON ?= python3
BIN := .venv/$(if $(filter Windows_NT,$(OS)),Scripts,bin)
OLDEST ?= .venv/oldest
EMULATORS ?= .venv/emulators
# Compiling all of torch to bytecode takes longer than the rest, and few of its files are ever used.
# So Python must keep what it compiles, or every process would spend seconds on importing torch.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/python -m pip install --quiet --no-compile --constraint constraints.txt --editable

.PHONY: train docs test test-slow test-oldest test-pins test-arm test-windows pins lint rule-set
.DELETE_ON_ERROR:

# For example: make train ARGS="russian --minutes 10"
train: .venv/.installed
	$(BIN)/checkers train $(ARGS)

# The manual with its API reference, as site/index.html. Once installed, it needs no network.
docs: .venv/.installed-docs
	$(BIN)/sphinx-build --quiet --fail-on-warning docs site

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

# Needs the package index, and installs nothing from it.
test-pins: .venv/.installed-dev
	$(BIN)/pytest -m slow --numprocesses 4 tests/install/test_pins.py

# These need Debian, and the network for their first run. Compiling takes most of their time, so the
# selection keeps to few kernels. For other tests: make test-arm PLATFORM_TESTS=tests/env/pdn
PLATFORM_TESTS ?= tests/platforms \
	tests/agents/networks/test_int8_products.py \
	tests/env/devices/test_crew.py \
	'tests/env/envs/test_lanes.py::test_lanes_give_the_recorded_games[american]' \
	'tests/env/rules/test_perft.py::test_published_counts[american-False-counts0]' \
	'tests/env/rules/test_perft.py::test_published_counts[international-True-counts2]' \
	tests/experiments/cli/test_streams.py::test_what_a_c_library_has_buffered_is_diverted_too \
	tests/experiments/test_dataset.py::test_a_seed_gives_the_rows_of_release_0_2
test-arm test-windows: test-%:
	PYTHON=$(PYTHON) tests/platforms/$*.sh $(EMULATORS)/$* $(PLATFORM_TESTS) $(ARGS)

# Brings constraints.txt in line with pyproject.toml, moving as few pins as it can. To move one:
# make pins ARGS="--upgrade-package torch"
pins: | .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip compile pyproject.toml --quiet --no-config --output-file constraints.txt \
		--no-python-downloads --universal --python-version 3.11 --fork-strategy fewest \
		--extra cuda13 --extra dask --extra dev --extra docs --extra examples --extra notebooks \
		--extra onnx --no-annotate --custom-compile-command "make pins" $(ARGS)

# For a new entry in checkers_env/variants.py: make rule-set ARGS="czech --like german"
rule-set: .venv/.installed-dev
	$(BIN)/python -m checkers_experiments.shipping $(ARGS)
	$(BIN)/python -m tests.env.envs.test_playthroughs

lint: .venv/.installed-dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) .
	touch $@

.venv/.installed-docs: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) ".[docs]"
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	$(INSTALL) ".[dev,docs,examples]"
	touch $@
