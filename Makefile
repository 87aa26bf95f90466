# Each target makes the environment that it needs, one for each version of Python.
#
#   make demo                           digits through scikit-learn and SciPy, beside NumPy
#   make test                           the tests
#   make test PYTHON=python3.13         ... on another interpreter
#   make test EXTRAS=neighbours         ... with xarray, Cubed, Dask and the other neighbours
#   make test ARGS="--device gpu -x"    ... with other arguments for pytest
#   make lint, make docs                ruff and mypy; the manual, into site/

PYTHON ?= python3
VERSION := $(shell $(PYTHON) -c 'import sys; print("%d.%d" % sys.version_info[:2])')
VENV ?= .venv-$(VERSION)
BIN := $(VENV)/bin
ARGS ?= -n auto --maxprocesses 8 --dist loadfile

# The files that record which of pyproject.toml's extras are installed.
installed = $(addprefix $(VENV)/installed-,$(1) $(EXTRAS))

.PHONY: demo test lint docs env clean

demo: $(call installed,examples)
	$(BIN)/python examples/digits.py

# Many tests start an interpreter, and each would compile the package where bytecode is not cached.
test: $(call installed,test)
	$(BIN)/python -m compileall -q mlx_array_api
	$(BIN)/python -m pytest $(ARGS)

lint: $(call installed,lint test)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Signatures in the reference are laid out by ruff, which must be on PATH.
docs: $(call installed,docs lint)
	PATH="$(abspath $(BIN)):$$PATH" NO_MKDOCS_2_WARNING=1 mkdocs build --strict

env: $(call installed,test)

clean:
	rm -rf .venv-* .hypothesis .mypy_cache .pytest_cache .ruff_cache build dist site

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: name one, as in make demo PYTHON=python3.13")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed-%: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable '.[$*]'
	@touch $@
