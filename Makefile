PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# Nothing below is compiled on install, so without a cache each process would compile torch again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-slow test-all lint docs install

demo: $(VENV)/.train
	$(BIN)/verifenv demo

install: $(VENV)/.dev $(VENV)/verl $(VENV)/graders

PYTEST := $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

test: install
	$(PYTEST) -m "not slow"

test-slow: install
	$(PYTEST) -m slow

test-all: install
	$(PYTEST)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Afresh each time, since the reference pages change with the code.
docs: $(VENV)/.dev
	$(BIN)/sphinx-build --fail-on-warning --fresh-env --write-all --quiet docs build/docs

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "verifenv needs Python 3.11 or later. Try: make PYTHON=python3.11")'
	$(PYTHON) -m venv $(VENV)

# Each stamp is named after the extra that it installs. uv is several times faster than pip, but reads
# none of pip's settings. So pip chooses torch's build, and takes over where uv fails.
$(VENV)/.train $(VENV)/.dev: $(VENV)/.%: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --no-compile --no-deps --constraint constraints.txt torch uv
	$(BIN)/uv pip install --python $(VENV) --prerelease explicit --constraint constraints.txt --editable ".[$*]" \
		|| $(BIN)/pip install --no-compile --constraint constraints.txt --editable ".[$*]"
	touch $@

# Apart from the rest, since verl pins an older transformers and brings a package named `tests`.
# The audited graders' libraries would each bring a framework.
$(VENV)/verl: tests/integrations/verl.txt
$(VENV)/graders: tests/audit/graders.txt
$(VENV)/verl $(VENV)/graders: | $(BIN)/pip
	rm -rf $@
	$(BIN)/pip install --no-deps --no-compile --ignore-requires-python --target $@ --requirement $^
