PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
INSTALL := $(BIN)/python -m pip install --quiet --disable-pip-version-check --constraint constraints.txt
# The tests' frames are small, so a pool of threads in each process only adds cost.
PYTEST := POLARS_MAX_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest --dist loadfile --no-loadscope-reorder
QUICK := $(addprefix tests/,bronze/files bronze/redaction silver/context silver/fleet silver/imports silver/logs silver/pods gold/comparison gold/trials gold/test_delays.py)

# Without cached bytecode, every command and test process compiles the source again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install demo test quick bench lint format docs

install: $(VENV)/.installed

demo: $(VENV)/.installed
	$(BIN)/coldstart demo

test: $(VENV)/.installed-dev
	$(PYTEST) --numprocesses 3

# Readers, parsers and statistics: the part that gives the most in under a minute.
quick: $(VENV)/.installed-dev
	$(PYTEST) --numprocesses 2 $(QUICK)

# For example: make bench CASES="fleet start-up"
bench: $(VENV)/.installed-dev
	$(BIN)/python -m tests.benchmarks $(CASES)

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

format: $(VENV)/.installed-dev
	$(BIN)/ruff check --fix-only .
	$(BIN)/ruff format .

docs: $(VENV)/.installed
	$(BIN)/python -m pipelines.dictionary > docs/tables.md

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "coldstart needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into $(VENV); the first time takes a minute or two"
	$(INSTALL) --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into $(VENV), with the test tools; the first time takes a few minutes"
	$(INSTALL) --editable '.[dev]'
	@touch $@ $(VENV)/.installed
