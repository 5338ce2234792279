"""`kechat classify`, from files to printed results."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from kechat.cli.classify import app


def run(*arguments, stdin=None):
    result = CliRunner().invoke(app, list(map(str, arguments)), stdin, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module")
def train(tmp_path_factory, shop):
    path = tmp_path_factory.mktemp("rows") / "train.csv"
    rows = [f"{label};{text}" for label, texts in shop.items() for text in texts]
    path.write_text("\r\n".join(["Label;Text", *rows]), encoding="utf-8-sig")
    return path


@pytest.fixture(scope="module")
def folder(train, tiny):
    out = train.parent / "shop"
    models = ["--encoder", tiny["encoders"][0], "--masked-lm", tiny["masked_lm"]]
    said = run("fit", "--task", "topic", "--train", train, "--out", out, *models)
    assert "kernel head" in said and "KPT" in said
    return out


def test_predict_prints_a_line_for_each_row_in_order(folder, train, shop):
    lines = [json.loads(line) for line in run("predict", folder, train).splitlines()]
    assert [line["label"] for line in lines] == [label for label in shop for _ in range(3)]
    assert lines[0].keys() == {"label", "abstained", "scores", "in_scope", "truncated"}


def test_predict_reads_stdin_and_takes_a_threshold(folder):
    piped = 'refund the money\n\n{"text": "refund the money"}\n{"text": ""}\n'
    plain, record, empty = run("predict", folder, "-", "--threshold", 0, stdin=piped).splitlines()
    assert plain == record
    assert not json.loads(empty)["abstained"]


def test_eval_prints_figures_and_writes_a_report(folder, train, tmp_path):
    assert "100.0%" in run("eval", folder, train)
    result = json.loads(run("eval", folder, train, "--json", "--report", tmp_path / "r.html"))
    assert (result["accuracy"], result["macro_f1"]) == (1, 1)
    assert "Confusion matrix" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_show_lists_each_labels_words_and_weights(folder):
    words = json.loads(run("show", folder, "--json"))["labels"]["OrderStatus"]["words"]
    assert sum(words.values()) == pytest.approx(1, abs=1e-5)
    assert f"order status {words['order status']:.3f}" in " ".join(run("show", folder).split())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit --out new --train train.csv --task intnet", "Did you mean 'intent'"),
        ("fit --out new --train absent.csv", "no such file"),
        ("fit --out new --train train.csv --encoder ./absent", "no such folder"),
        ("fit --out . --train train.csv", "already exists"),
        ("fit --out . --train train.csv --overwrite", "already exists"),
        ("predict absent train.csv", "no such folder"),
        ("predict shop absent.csv", "no such file"),
        ("eval shop train.csv --report train.csv", ".html"),
        ("show .", "not a kechat classifier"),
    ],
)
def test_a_mistake_is_answered_before_torch_loads(folder, arguments, message):
    script = "import sys; sys.modules['torch'] = None; from kechat.cli.main import main; main()"
    command = [sys.executable, "-c", script, "classify", *arguments.split()]
    done = subprocess.run(command, cwd=folder.parent, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert message in done.stderr
