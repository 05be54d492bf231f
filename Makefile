PYTHON ?= python3
BIN := .venv/bin
# The tests start the product dozens of times, and it would be compiled anew for each.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: install run test quick check check-infra format lock docs screenshots bench chaos fuzz conformance clients eval

install: .venv/installed

.venv/installed: requirements.txt pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Tradehall needs Python 3.11 or later: make PYTHON=python3.12 ...")'
	@echo 'Installing into .venv...'
	@test -x $(BIN)/uv || { $(PYTHON) -m venv .venv && $(BIN)/pip install --quiet --disable-pip-version-check "$$(grep -o '^uv==[^ ]*' requirements.txt)"; }
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --compile-bytecode --require-hashes -r requirements.txt
	@$(BIN)/uv pip install --quiet --python $(BIN)/python --no-deps --editable .
	@touch $@

run: install
	$(BIN)/tradehall serve --demo $(ARGS)

# Three workers keep two cores busy, because a test often waits for a server or a job.
test: install
	$(BIN)/pytest -q -n 3 --dist loadfile $(ARGS)

# The call pipeline, every tool's examples, the MCP endpoint, and the features that keep the books.
QUICK_FEATURES := accounting contacts documents invoicing items ledger payments purchasing reports sales stock
quick: install
	$(BIN)/pytest -q -n 2 --dist loadfile tests/services/test_*.py tests/web/mcp $(QUICK_FEATURES:%=tests/workspaces/%) $(ARGS)

check: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

check-infra: install
	$(BIN)/pytest -q tests/infra/check_*.py $(ARGS)

format: install
	$(BIN)/ruff check --fix-only --quiet .
	$(BIN)/ruff format --quiet .

lock:
	$(BIN)/uv pip compile --quiet pyproject.toml --group dev --universal --python-version 3.11 --generate-hashes --no-header --no-annotate -o requirements.txt

bench: install
	$(BIN)/python -m benchmarks $(ARGS)

chaos: install
	$(BIN)/python -m tests.chaos $(ARGS)

fuzz: install
	@seed=$(or $(SEED),$$($(BIN)/python -c 'import secrets; print(secrets.randbelow(10**9))')); \
	echo "To repeat this run: make fuzz SEED=$$seed"; \
	FUZZ_SEED=$$seed FUZZ_ROUNDS=$(or $(ROUNDS),4) $(BIN)/pytest -q -n 2 -o timeout=1800 tests/fuzz $(ARGS)

eval: install
	$(BIN)/python -m tests.evaluation $(ARGS)

conformance: install
	$(BIN)/pytest -q tests/conformance/check_*.py $(ARGS)

clients: install
	$(BIN)/python -m tests.clients $(ARGS)

docs: install
	$(BIN)/python -m tradehall.reference > docs/tools.md

screenshots: install
	$(BIN)/python -m tests.screenshots
