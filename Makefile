PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test wheel-check generated reports constraints

demo: $(VENV)/run
	$(BIN)/portal demo demo

test: $(VENV)/dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-logo
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto

# Installs from a wheel and from a git URL, outside the checkout, and runs the demo with each.
wheel-check: $(VENV)/dev
	PYTHON=$(BIN)/python bash .ci/installs

# The JSON Schemas and docs/problems.md.
generated: $(VENV)/dev
	$(BIN)/python -m tests.generated

reports: $(VENV)/dev
	$(BIN)/python -m tests.samples

constraints: $(VENV)/dev
	$(BIN)/pip freeze --exclude-editable > constraints.txt

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/run: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable .
	$(BIN)/python -m compileall -q portal
	touch $@

$(VENV)/dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[cluster,dev]'
	$(BIN)/python -m compileall -q portal
	touch $@ $(VENV)/run
