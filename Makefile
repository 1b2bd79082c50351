PYTHON ?= python3
PROFILE ?= quick
BIN = .venv/bin

.PHONY: book record test lint data

book: .venv/installed
	$(BIN)/v3n book --profile $(PROFILE)

record: .venv/installed
	$(BIN)/v3n fetch
	$(BIN)/v3n book --profile full
	rm -rf data/records/full
	cp -r _build/html/_results data/records/full

test: .venv/installed
	$(BIN)/pytest --numprocesses 2 --dist loadfile

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache --no-logo

data: .venv/installed
	$(BIN)/v3n fetch
	$(BIN)/python -m data.simulators

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@
