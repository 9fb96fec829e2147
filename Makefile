PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
DEMO := .durable/demo
NEWEST_PYTHON ?= python3.14

# The tests that lean most on other libraries, and on Python itself. ARGS=tests runs them all instead.
ON_LOWEST := tests/model tests/replay/test_*values.py tests/releases/values tests/locks \
	tests/cli/test_bad_input.py tests/cli/test_inspect.py tests/cli/test_output.py tests/engine/test_tracing.py \
	tests/postgres/test_callers_transaction.py $(patsubst %,tests/web/test_%.py,access api metrics mounting webhooks)
ON_NEWEST := $(patsubst %,tests/authoring/test_%.py,callables definitions loading mistakes) tests/replay \
	tests/engine/test_late_threads.py tests/engine/test_neighbours.py tests/daemon/test_step_processes.py \
	tests/model/values/test_codecs.py tests/store/test_neighbours.py tests/client/test_tasks.py \
	$(addprefix tests/contrib/test_django.py::test_,the_projects_own_tests_pass \
		calls_inside_atomic_survive_a_kill_right_after_the_commit)

.PHONY: demo test test-lowest test-newest lint bench soak

demo: $(VENV)/.installed-product
	@mkdir -p $(DEMO) && rm -f $(DEMO)/ledger.jsonl
	@export DURABLE_DB=$(DEMO)/durable.db EXAMPLE_LEDGER=$(DEMO)/ledger.jsonl; id=demo-$$(date +%s)-$$$$; set -ex; \
	$(BIN)/durable start checkout --input workflows_example/order.json --id $$id --wait; \
	$(BIN)/durable runs inspect $$id; \
	cat $$EXAMPLE_LEDGER

test: $(VENV)/.installed-dev
	$(BIN)/python -m pytest -n 3 $(ARGS)
	$(BIN)/python -m pytest -n 3 --store postgres $(ARGS)

test-lowest: $(VENV)-lowest/.installed
	$(VENV)-lowest/bin/python -m pytest -n 3 $(or $(ARGS),$(ON_LOWEST))

test-newest: $(VENV)-newest/.installed
	$(VENV)-newest/bin/python -m pytest -n 3 $(or $(ARGS),$(ON_NEWEST))

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYRIGHT_PYTHON_IGNORE_WARNINGS=1 $(BIN)/pyright --warnings --pythonpath $(BIN)/python
	$(BIN)/lint-imports

bench: $(VENV)/.installed-bench
	$(BIN)/python -m benchmarks $(ARGS)

soak: $(VENV)/.installed-dev
	$(BIN)/python -m tests.simulation.soak 10000
	$(BIN)/python -m tests.simulation.kills 1000
	$(BIN)/python -m tests.postgres.chaos 1000

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit("durable needs Python 3.11 or later: make PYTHON=python3.11 ..." if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed-%: pyproject.toml workflows_example/pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet -e '.$(if $(filter product,$*),,[$*])' -e ./workflows_example
	@touch $@

# The product's own dependencies at their lower bounds. The tests' tools, which have none, are the newest that fit.
# pydantic-ai is left out, since it needs a later pydantic.
$(VENV)-lowest/.installed: $(VENV)/.installed-dev
	rm -rf $(@D)
	$(BIN)/uv venv --quiet --seed --python $(BIN)/python $(@D)
	$(BIN)/uv pip compile --quiet --python $(@D) --resolution lowest-direct \
		--extra otel --extra postgres --extra redis --extra web pyproject.toml > $(@D)/lowest.txt
	echo pydantic-ai-slim | $(BIN)/uv pip install --quiet --python $(@D) --constraint $(@D)/lowest.txt --excludes - \
		-e '.[dev]' -e ./workflows_example
	@touch $@

$(VENV)-newest/.installed: $(VENV)/.installed-dev
	@$(NEWEST_PYTHON) -c '' || { echo "this needs Python 3.14: make NEWEST_PYTHON=/path/to/python3.14 ..." >&2; exit 1; }
	rm -rf $(@D)
	$(NEWEST_PYTHON) -m venv $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) -e '.[dev]' -e ./workflows_example
	@touch $@
