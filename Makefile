# Every target does its own set-up in .venv. It needs Python 3.11 or later, and git.
PYTHON ?= python3
BIN := .venv/bin
WORKFLOWS := $(wildcard .github/workflows/*.yml examples/workflows/*.yml)
ACTIONS := action.yml gate/action.yml $(wildcard .github/actions/*/action.yml)

.PHONY: demo test lint pins

demo: .venv/has-product
	@$(BIN)/oloproof-action demo

test: .venv/has-test
	$(BIN)/pytest --quiet --numprocesses auto

lint: .venv/has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/hadolint Dockerfile
	$(BIN)/zizmor --offline --quiet --config .github/zizmor.yml $(ACTIONS) $(WORKFLOWS)
	$(BIN)/check-jsonschema --builtin-schema vendor.github-actions $(ACTIONS)
	$(BIN)/check-jsonschema --builtin-schema vendor.github-workflows $(WORKFLOWS)

# requirements.txt pins what the image and the composite action install, and .ci/pins/ what the checks add.
# To move pins: make pins UV_FLAGS=--upgrade, and `npm update` beside each package.json there.
COMPILE := $(BIN)/uv pip compile $(UV_FLAGS) --universal --python-version 3.11 --fork-strategy fewest \
	--system-certs --quiet --no-annotate --custom-compile-command 'make pins'

pins: $(BIN)/uv
	printf 'hatchling\nuv\n' | $(COMPILE) pyproject.toml - --extra embeddings --output-file requirements.txt
	printf 'editables\n' | $(COMPILE) pyproject.toml - --all-extras --constraint requirements.txt \
		--output-file .ci/pins/checks.txt
	for tool in .ci/pins/*.in; do $(COMPILE) $$tool --output-file $${tool%.in}.txt || exit; done

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("Python 3.11 or later is needed: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.txt uv

# The same versions as in the image, so that the tests vouch for it.
PINS := requirements.txt .ci/pins/checks.txt
INSTALL := $(BIN)/uv pip install --quiet --system-certs --python .venv \
	$(addprefix --constraint ,$(PINS)) $(addprefix --build-constraint ,$(PINS)) --editable

.venv/has-product: pyproject.toml $(PINS) | $(BIN)/uv
	$(INSTALL) .
	@touch $@

.venv/has-%: pyproject.toml $(PINS) | $(BIN)/uv
	$(INSTALL) '.[$*]'
	@touch $@
