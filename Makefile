PYTHON ?= python3
BIN = .venv/bin

.PHONY: run test lint notebooks floors

run: .venv/installed
	$(BIN)/exactgt likelihood examples/nuu_chah_nulth.tree --theta 4.8
	$(BIN)/exactgt likelihood examples/nuu_chah_nulth.tree --theta 4.8 --model beta:1.5

test: .venv/installed-test
	$(BIN)/pytest -q -n 2

lint: .venv/installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Test with the oldest release of each dependency that pyproject.toml allows. TESTS picks some of the tests.
floors:
	$(PYTHON) -m venv --clear .venv-floors
	sed -nE 's/.*"([a-z0-9-]+)(\[[a-z]+\])?>=([0-9.]+)".*/\1==\3/p' pyproject.toml > .venv-floors/floors.txt
	.venv-floors/bin/pip install -q -c .venv-floors/floors.txt -e ".[test]"
	.venv-floors/bin/pytest -q $(TESTS)

notebooks: .venv/installed-test
	$(BIN)/jupyter execute --inplace notebooks/*.ipynb

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed-test: .venv/installed
	$(BIN)/pip install -q -e ".[test]"
	touch $@
