PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Tests that read public data releases are skipped unless this names a folder of them.
export TINSLEY_DATA ?= $(abspath $(wildcard ../shared/data))

.PHONY: demo test test-long test-planck lint published benchmark benchmark-stress

demo: $(VENV)/.installed
	$(BIN)/tinsley run examples/desi_dr2_lcdm.yaml -o runs/demo/lcdm --force --no-plot
	$(BIN)/tinsley run examples/desi_dr2.yaml -o runs/demo/w0wa --force
	$(BIN)/tinsley plot runs/demo/w0wa runs/demo/lcdm -p Omega_m,H0,w0,wa --title w0waCDM --title ΛCDM -o runs/demo/both.png
	$(BIN)/tinsley audit runs/demo/w0wa --against runs/demo/lcdm

test: $(VENV)/.installed-test
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist loadfile

test-long: $(VENV)/.installed-test $(VENV)/.installed-class
	$(BIN)/pytest -q -s -m long
	$(BIN)/pytest -q tests/cosmology/test_boltzmann.py -k class

test-planck: $(VENV)/.installed-test
	$(BIN)/pytest -q -s -m planck

lint: $(VENV)/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

published: $(VENV)/.installed
	$(BIN)/python -m tests.published

benchmark: $(VENV)/.installed-benchmark
	$(BIN)/python -m benchmarks.features
	$(BIN)/python -m benchmarks.main_job
	$(BIN)/python -m benchmarks.large_data
	$(BIN)/python -m benchmarks.chains
	$(BIN)/python -m benchmarks.audit
	$(BIN)/python -m benchmarks.workers

benchmark-stress: $(VENV)/.installed-benchmark
	$(BIN)/python -m benchmarks.stress

$(BIN)/python:
	$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tinsley needs Python 3.11 or newer: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
