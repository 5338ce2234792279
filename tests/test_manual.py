"""The manual's commands and Python, run page by page on tiny models.

A `csv` or `yaml` block whose sentence ends in a file's name and a colon is saved under that name.
"""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from classify.conftest import tiny_classifier_models  # noqa: F401

import kechat
from kechat.classify.cloze import masked_lm
from kechat.classify.encoder import sentence_encoder
from kechat.models import hub
from kechat.storage import bundled_folder
from kechat.training import recipe_file

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(?:`([\w.]+\.\w+)`:\n\n)?```(\w+)\n(.*?)```", re.DOTALL)
NEEDS_A_TERMINAL = "needs a terminal"
ELSEWHERE = ("make ", "pip ", "source ")


def blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def forget_models():
    """They are kept by name, which here stands for another model than in other tests."""
    sentence_encoder.cache_clear()
    masked_lm.cache_clear()


@pytest.fixture
def small(tiny, tiny_classifier_models, monkeypatch, tmp_path):  # noqa: F811
    """Each Hub name gives a tiny model of its kind, and each run has two steps."""
    kinds = {
        "bart": tiny("bart"),
        "SmolLM": tiny("llama"),
        "roberta": tiny_classifier_models["roberta"],
        "e5": tiny_classifier_models["second_encoder"],
        "sentence-transformers": tiny_classifier_models["encoder"],
    }
    monkeypatch.setattr(hub, "_cached", lambda n: next(Path(kinds[k]) for k in kinds if k in n))
    checked = recipe_file.Recipe.model_validate
    short = {"max_steps": 2, "batch_size": 4, "precision": "fp32"}
    monkeypatch.setattr(recipe_file.Recipe, "model_validate", lambda v: checked(v | short))
    monkeypatch.setenv("KECHAT_DATA", str(tmp_path / "own"))
    monkeypatch.setenv("KECHAT_CACHE", str(tmp_path / "cache"))
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    forget_models()
    yield
    forget_models()


def run_line(command, line):
    before, found, rest = line.partition("kechat ")
    shell = before.rstrip("| ") if found else line
    piped = subprocess.run(shell, shell=True, check=True, capture_output=True, encoding="utf-8")
    if found:
        ended = command(*shlex.split(rest, comments=True), stdin=piped.stdout)
        assert ended.status == 0 or NEEDS_A_TERMINAL in ended.err, f"{line}\n{ended.err}"


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any(kind in ("sh", "python") for _, kind, _ in blocks(page))],
    ids=lambda page: page.name,
)
def test_a_pages_examples_run_in_an_empty_folder(page, small, command):
    names = {}
    for file, kind, text in blocks(page):
        if kind == "python":
            exec(text, names)
        elif kind == "sh":
            for line in text.splitlines():
                if not line.startswith(ELSEWHERE):
                    run_line(command, line)
        elif file:
            Path(file).write_text(text, encoding="utf-8")


@pytest.mark.downloads
def test_the_chinese_bot_says_what_its_page_shows(command, write):
    text = (ROOT / "docs/languages.md").read_text(encoding="utf-8")
    bot, line, shown = re.findall(r"```\w*\n(.*?)```", text, re.DOTALL)
    typed = re.search("'(.*)'", line)[1].replace("\\n", "\n")
    assert command("reply", write("zh.yaml", bot), stdin=typed).out == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_page_and_a_heading(page):
    for target, anchor in re.findall(
        r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text(encoding="utf-8")
    ):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", file.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_manual_names_each_public_name_and_recipe():
    api, training = ((ROOT / "docs" / name).read_text() for name in ("python.md", "training.md"))
    assert [name for name in kechat.__all__ if f"`{name}" not in api] == []
    assert all(f"`{file.stem}`" in training for file in bundled_folder("recipes").glob("*.yaml"))
