PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# pip compiles nothing below, so without a cache each process would compile torch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint

demo: $(VENV)/.train
	$(BIN)/verifenv demo

test: $(VENV)/.dev $(VENV)/verl
	$(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "verifenv needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

# Each stamp is named after the extra that it installs.
$(VENV)/.train $(VENV)/.dev: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --no-compile --constraint constraints.txt --editable ".[$*]"
	touch $@

# Apart from the rest, since verl pins an older transformers and brings a package named `tests`.
$(VENV)/verl: tests/integrations/verl.txt | $(BIN)/pip
	rm -rf $@
	$(BIN)/pip install --no-deps --no-compile --ignore-requires-python --target $@ --requirement $<
