PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
PEERS := .venv-peers
TORCH := torch==2.16.0

.PHONY: help install demo test lint sources bench bench-gpu bench-transformer

help: ## List these targets
	@grep -E '^[a-z-]+:.*##' Makefile | sed -E 's/:.*## /\t/'

install: .venv/installed ## Make .venv, with every extra

demo: .venv/core ## Adapt the shipped BiLSTM to the posts sample, and tag some text
	@out=runs/demo-$$(date +%Y%m%d-%H%M%S) && \
	$(BIN)/nerlift adapt source.model=nerlift:fast data=sample_posts out=$$out/posts && \
	$(BIN)/nerlift tag $$out/posts/model nerlift/samples/new_posts.txt

test: .venv/installed ## Run the linters and every test
	$(MAKE) lint
	$(BIN)/pytest -n 2 --dist loadfile

lint: .venv/installed ## Run ruff, mypy and the check of imports
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

sources: .venv/core ## Train nerlift:accurate and nerlift:fast again, into runs/sources
	$(BIN)/python -m nerlift.experiments.sources runs/sources

bench: .venv/core $(PEERS)/installed ## Time nerlift beside its peers; ARGS=--help lists the options
	$(BIN)/python benchmarks/speed.py --peers-python $(PEERS)/bin/python $(ARGS)

bench-gpu: .venv/core $(PEERS)/installed ## The same on a GPU, with torch's operators and then with Triton
	for kernels in plain triton; do echo "NERLIFT_KERNELS=$$kernels"; \
	NERLIFT_KERNELS=$$kernels $(BIN)/python benchmarks/speed.py --peers-python $(PEERS)/bin/python \
	--device cuda --tagged 100000 --peers plain --works train adapt tag $(ARGS) || exit; done

bench-transformer: .venv/installed ## Time adapting and tagging beside the transformers library
	$(BIN)/python benchmarks/transformer.py $(ARGS)

# On Linux, PyPI's torch brings gigabytes of CUDA, which a machine with no GPU is spared.
.venv/torch $(PEERS)/torch:
	$(PYTHON) -m venv $(@D)
	if [ "$$(uname)" = Linux ] && ! command -v nvidia-smi >/dev/null; then \
	$(@D)/bin/pip install -q --no-deps --retries 0 --index-url https://download.pytorch.org/whl/cpu $(TORCH) || true; fi
	$(@D)/bin/pip install -q $(TORCH)
	touch $@

.venv/core: .venv/torch pyproject.toml
	$(BIN)/pip install -q -e .
	touch $@

.venv/installed: .venv/torch pyproject.toml
	$(BIN)/pip install -q -e ".[all,dev]"
	touch $@ .venv/core

# spaCy's pipeline is not on PyPI. Without it, the benchmark says so and goes on.
$(PEERS)/installed: $(PEERS)/torch benchmarks/peers.txt
	$(PEERS)/bin/pip install -q -r benchmarks/peers.txt $(TORCH)
	$(PEERS)/bin/python -c "import en_core_web_lg" 2>/dev/null || $(PEERS)/bin/python -m spacy download en_core_web_lg || true
	touch $@
