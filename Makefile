PYTHON ?= python3
BIN := .venv/bin
DEMO := runs/demo

.PHONY: install test lint demo

install: .venv/.installed .venv/.wordnet

# torch goes in first. Without a GPU, its CPU build saves several gigabytes, where pip offers one.
.venv/.installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --upgrade pip
	@if ! nvidia-smi >/dev/null 2>&1 && ! $(BIN)/pip show --quiet torch 2>/dev/null; then \
		build=$$($(BIN)/pip index versions torch 2>/dev/null | grep -oE '[0-9.]+\+cpu' | head -n 1); \
		if [ -n "$$build" ]; then $(BIN)/pip install --quiet "torch==$$build"; fi; \
	fi
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@

# kechat finds or downloads WordNet itself. Where it cannot, Debian's package is unpacked for it.
OPEN_WORDNET := $(BIN)/python -c 'from kechat.knowledge.wordnet import load_wordnet; load_wordnet()'
APT := apt-get -qq -o Dir::State::Lists="$$PWD/lists" -o Dir::Cache="$$PWD"

.venv/.wordnet: | .venv/.installed
	@$(OPEN_WORDNET) 2>/dev/null || ( \
		echo "NLTK's download failed: unpacking Debian's wordnet-base into .venv" && \
		mkdir -p .venv/apt/lists/partial && cd .venv/apt && \
		{ apt-get -qq download wordnet-base || { $(APT) update && $(APT) download wordnet-base; }; } && \
		dpkg -x wordnet-base_*.deb ../wordnet-base && cd .. && rm -r apt )
	@$(OPEN_WORDNET)
	touch $@

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# A second `make demo` goes on from where the first one got to.
demo: install
	test -d $(DEMO)-data || $(BIN)/kechat split data/dialogues.jsonl --glossary data/glossary.csv --out $(DEMO)-data
	$(BIN)/kechat train data/recipe.yaml data.train=$(DEMO)-data/train.jsonl data.valid=$(DEMO)-data/valid.jsonl output=$(DEMO) --resume
	@echo; echo "After training, and before it (facebook/bart-base):"
	$(BIN)/kechat eval $(DEMO) $(DEMO)-data/seen.jsonl $(DEMO)-data/unseen.jsonl --baseline facebook/bart-base --glossary data/glossary.csv --report $(DEMO).html
	@echo; echo "A few replies. The model is small, and has had minutes of training:"
	@$(BIN)/python -c "$$SHOW_REPLIES" $(DEMO) $(DEMO)-data/unseen.jsonl

define SHOW_REPLIES
import json, sys, kechat
generator = kechat.Generator(sys.argv[1])
unseen = [json.loads(row)["messages"][0]["content"] for row in open(sys.argv[2], encoding="utf-8")]
for text in ["Are you open on Sunday?", "What is Brelvo?", "What is Zorvia?", *unseen[::10]]:
    print("", "you: " + text, "bot: " + generator.reply(text).reply, sep=chr(10))
endef
export SHOW_REPLIES
