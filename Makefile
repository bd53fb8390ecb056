# The frameworks of the tests and the demo resolve together on Python 3.11.
PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := .venv/bin
export REUSEFIX_CACHE := $(CURDIR)/.cache

.PHONY: demo quick test test-all test-lowest lint corpus bench growth mutation ports injection intents round-trips seeded vsix

# A diff gives exit status 1.
demo: .venv/ready
	$(BIN)/reusefix env create tf1.15
	cd demo && { ../$(BIN)/reusefix fix --diff; test $$? -eq 1; }

quick: .venv/ready
	$(BIN)/pytest -q -n auto tests/test_pinned.py tests/test_architecture.py tests/codemods \
		tests/evidence/test_intent.py tests/evidence/test_heuristics.py -k 'not their_own_state'

test: environments .cache/nvim/ready .cache/libraries/ready
	$(BIN)/pytest -q -n auto -m 'not thorough'

test-all: environments .cache/nvim/ready .cache/libraries/ready
	$(BIN)/pytest -q -n auto

# With the oldest version of each dependency that pyproject.toml admits. The rest comes from .venv.
test-lowest: environments .cache/nvim/ready .cache/libraries/ready
	$(PYTHON) -m venv --clear .cache/lowest
	sed -n '/^dependencies/,/^]/s/^ *"\(.*\)>=\(.*\)",/\1==\2/p' pyproject.toml > .cache/lowest/versions.txt
	.cache/lowest/bin/python -m pip install --quiet -r .cache/lowest/versions.txt -e .
	echo $(CURDIR)/.venv/lib/*/site-packages > "$$(echo .cache/lowest/lib/*/site-packages)/rest.pth"
	.cache/lowest/bin/python -m pytest -q -n auto -m 'not thorough' -p no:platformdirs

lint: .venv/ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

corpus: .venv/ready
	$(BIN)/python -m benchmarks.corpus

bench: environments
	$(BIN)/python -m benchmarks.speed
	$(BIN)/python -m benchmarks.editing

growth: .venv/ready
	$(BIN)/python -m benchmarks.growth

injection: environments
	$(BIN)/python -m benchmarks.injection

intents: .venv/ready
	$(BIN)/python -m benchmarks.intents $(FOLDERS)

round-trips: .venv/ready
	$(BIN)/python -m benchmarks.round_trips $(FOLDERS)

seeded: .venv/ready
	$(BIN)/python -m benchmarks.seeded $(FOLDERS)

mutation: environments
	$(BIN)/python -m benchmarks.mutation
	$(BIN)/python -m benchmarks.mutation compare

ports: environments
	$(BIN)/python -m benchmarks.ports

vsix:
	mkdir -p dist
	cd editors/vscode && npm install --no-audit --no-fund && npm run package

.cache/nvim/ready: | .venv/ready
	$(BIN)/python -c 'from rewrite.runner.environments import *; install_from_conda_forge("$(CURDIR)/$(@D)", "nvim>=0.11")'
	touch $@

.cache/libraries/ready: tests/libraries.txt | environments
	.cache/envs/tf1.15/bin/python -m pip install --quiet --no-deps --upgrade --target $(@D)/site-packages -r $<
	.cache/envs/tf1.15/bin/python -m pip install --quiet --no-deps --upgrade --target $(@D)/old-mxnet mxnet==0.11.0
	touch $@

.PHONY: environments
environments: .venv/ready
	$(BIN)/reusefix env create tf1.15
	$(BIN)/reusefix env create mxnet

# MXNet asks for NumPy 1, beside which TensorFlow 2.22 crashes when a session is fed.
.venv/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet -c constraints.txt -e '.[tensorflow,dev]' graphviz
	$(BIN)/python -m pip install --quiet -c constraints.txt --no-deps mxnet
	$(BIN)/python -m compileall -q rewrite codemods
	touch $@
