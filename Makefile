PYTHON ?= python3
BIN := .venv/bin
# Compiling every module of every dependency takes longer than the rest of the install,
# so Python compiles those that it imports, and must be allowed to keep them.
unexport PYTHONDONTWRITEBYTECODE
INSTALL := $(BIN)/pip install --quiet --no-compile --constraint constraints.txt

.PHONY: install demo test test-cluster lint benchmark

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(INSTALL) --editable '.[dev]'
	touch $@

demo: .venv/installed
	$(BIN)/typoblind run sweeps/demo.yaml

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadgroup

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: .venv/installed-dev
	$(BIN)/python benchmarks/training.py --sentences 16 --test-sentences 60 --data $(or $(DATA),$(error name the data: make benchmark DATA=DIR))

# Needs root. The namespaces hold only what the tests start, and end it with them.
test-cluster: .venv/installed-dev
	@for program in /usr/sbin/sshd ssh rsync ip; do command -v $$program >/dev/null || { echo "needs $$program"; exit 1; }; done
	TYPOBLIND_TEST_NAMESPACES=1 unshare --net --uts --mount --pid --fork --mount-proc --kill-child \
		bash -c '$(BIN)/pytest -m cluster $(ARGS); exit $$?'

# Needs uv.
cluster/requirements.txt: pyproject.toml constraints.txt
	uv pip compile --quiet --no-header --no-annotate --python-version 3.11 --python-platform x86_64-manylinux_2_28 \
		--constraint constraints.txt pyproject.toml --output-file $@
