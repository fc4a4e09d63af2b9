PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint docs bench

demo: $(VENV)/installed
	$(BIN)/facefactor demo

test: $(VENV)/installed-test
	$(BIN)/pytest

lint: $(VENV)/installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/installed-docs
	rm -rf build/pages
	mkdir -p build/pages
	cp -R README.md CHANGELOG.md LICENSE docs examples build/pages
	$(BIN)/mkdocs build

# mvlearn pins a matplotlib older than ours, but runs with ours.
bench: $(VENV)/installed-bench
	$(BIN)/python -m pip install --quiet --no-deps mvlearn
	$(BIN)/python benchmarks/run.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

$(VENV)/installed-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
