import io
import json
import os
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

import kechat
from kechat.storage import bundled_folder

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")

DATA = bundled_folder("data")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["KECHAT_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["KECHAT_DATA"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """`tiny("bart")` is the folder of a random model with that family's real classes."""
    from tiny_models import build

    root = tmp_path_factory.mktemp("models")

    def folder(family):
        if not (root / family).exists():
            build(family, root / family)
        return root / family

    return folder


@pytest.fixture(params=["bart", "t5", "blenderbot", "blenderbot-small", "llama"])
def family(request):
    return request.param


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """A slice of the example's dialogues, with its glossary."""
    folder = tmp_path_factory.mktemp("shop")
    lines = (DATA / "dialogues.jsonl").read_text(encoding="utf-8").splitlines(keepends=True)
    (folder / "train.jsonl").write_text("".join(lines[::20]), encoding="utf-8")
    (folder / "valid.jsonl").write_text("".join(lines[7::60]), encoding="utf-8")
    return SimpleNamespace(
        train=folder / "train.jsonl", valid=folder / "valid.jsonl", glossary=DATA / "glossary.csv"
    )


@pytest.fixture(scope="session")
def quick(tiny, shop):
    """The changes that make `ke-bart` a run of a second."""

    def changes(output, family="bart", **more):
        return {
            "model": str(tiny(family)),
            "output": str(output),
            "data.train": str(shop.train),
            "data.valid": str(shop.valid),
            "glossary": str(shop.glossary),
            "batch_size": 8,
            "max_steps": 4,
            "learning_rate": 3e-3,
            "precision": "fp32",
        } | more

    return changes


@pytest.fixture(scope="session")
def run(quick, tmp_path_factory):
    """A finished tiny run that takes notes from its glossary."""
    folder = tmp_path_factory.mktemp("runs") / "run"
    kechat.train("ke-bart", quick(folder, notes="glossary", max_steps=20, max_target_tokens=24))
    return folder


@pytest.fixture
def metrics():
    def read(folder, name):
        rows = map(json.loads, Path(folder, "metrics.jsonl").read_text().splitlines())
        return [row[name] for row in rows if name in row]

    return read


@pytest.fixture
def write(tmp_path):
    """Write text, bytes, or a list of rows as JSON lines."""

    def file(name, content):
        if isinstance(content, list):
            content = "".join(json.dumps(row) + "\n" for row in content)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return file


@pytest.fixture
def command(monkeypatch):
    """Run `kechat ...` in this process."""
    from kechat.cli.main import main

    def call(*arguments, stdin=""):
        monkeypatch.setattr(sys, "argv", ["kechat", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(stdin))
        out, err = io.StringIO(), io.StringIO()
        with redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as ended:
            main()
        return SimpleNamespace(status=ended.value.code, out=out.getvalue(), err=err.getvalue())

    return call
