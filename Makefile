PYTHON ?= python3
BIN := .venv/bin
# There is a worker for each core, so numerical libraries must not start threads too.
PYTEST := OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n auto

# Tests start many processes, and each would otherwise compile the whole package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo quick test coverage lint install

demo: install
	$(BIN)/triage demo $(ARGS)

quick: .venv/.development
	$(PYTEST) -m quick $(ARGS)

test: .venv/.development
	$(PYTEST) $(ARGS)

coverage: .venv/.development
	$(PYTEST) --cov $(ARGS)

lint: .venv/.development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: .venv/.application

.venv/.application: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/.development: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/pip install --quiet -c constraints.txt -e '.[all,dev]'
	@# For oidc-provider-mock alone; tests/support/provider.py says why.
	$(BIN)/pip install --quiet --upgrade --no-deps --target .venv/provider 'Authlib==1.9.12'
	touch $@ .venv/.application

$(BIN)/pip:
	$(PYTHON) -m venv .venv
