import json
import subprocess
import sys

import pytest


def test_help_and_mistakes_load_neither_torch_nor_transformers(tmp_path):
    script = (
        "import sys, kechat.cli.main as cli\n"
        "for words in ['--help', 'train ke-bart epoch=1', 'eval . no.csv', 'reply ./no hi']:\n"
        "    sys.argv = ['kechat', *words.split()]\n"
        "    try: cli.main()\n"
        "    except SystemExit: pass\n"
        "print('loaded', {'torch', 'transformers'} & set(sys.modules))"
    )
    ended = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path
    )
    assert "Usage: kechat" in ended.stdout and ended.stdout.endswith("loaded set()\n")


def test_a_newcomer_gets_from_init_to_a_reply(command, tiny, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    quick = [f"model={tiny('bart')}", "max_steps=2", "precision=fp32", "max_target_tokens=32"]
    assert "kechat train bot/recipe.yaml" in command("init", "bot").out
    assert "Held out" in command("split", "bot/dialogues.jsonl", "--out", "bot/split").out
    assert "drills: covers" in command("preview", "bot/recipe.yaml", *quick).out
    trained = json.loads(command("train", "bot/recipe.yaml", *quick, "--json").out)
    files = ["bot/split/seen.jsonl", "bot/split/unseen.jsonl"]
    scored = json.loads(command("eval", trained["output"], *files, "--json").out)
    assert list(scored["splits"]) == ["seen", "unseen"]
    assert (
        "95% interval"
        in command("eval", trained["output"], files[0], "--baseline", tiny("bart")).out
    )
    guessed = json.loads(
        command("guess", trained["output"], "I like Zorvia", "Zorvia", "--json").out
    )
    assert list(guessed) == ["definition", "hypernym"]


def test_without_text_each_line_of_stdin_is_a_turn(command, run):
    ended = command("reply", run, "--json", stdin="Is Brelvo nice?\n\nAnd hot?\n")
    first, second = map(json.loads, ended.out.splitlines())
    assert list(first)[:4] == ["reply", "route", "notes", "analysis"]
    assert first["notes"] == second["notes"] != []
    assert command("reply", run, "Is Brelvo nice?").out == first["reply"] + "\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("train plain-bert", "Did you mean 'plain-bart'"),
        ("train plain-bart data.train=none.jsonl", "none.jsonl: no such file"),
        ("eval . d.csv", "not a model folder"),
        ("reply ./none hi", "no such folder"),
        ("reply some/model hi --glossary none.csv", "none.csv: no such file"),
        ("route . hi", "has no bot.yaml"),
        ("route d.csv hi", "is not a bot file"),
        ("init .", "already exists"),
        ("split d.csv --out x --unseen 2", "sum to under 1"),
    ],
)
def test_a_mistake_gives_one_line_and_status_2(
    command, write, tmp_path, monkeypatch, words, message
):
    write("d.csv", "prompt,reply\nHi,Hello\n")
    monkeypatch.chdir(tmp_path)
    ended = command(*words.split())
    assert (ended.status, ended.out) == (2, "")
    assert message in ended.err and ended.err.count("\n") == 1


def test_terminal_codes_in_users_text_are_shown_and_not_obeyed(command, quick, write, tmp_path):
    data = write("d.jsonl", [{"prompt": "[/b] \x1b[2J", "reply": "ok"}])
    changes = quick(tmp_path, **{"data.train": data})
    shown = command(
        "preview", "plain-bart", *(f"{key}={value}" for key, value in changes.items())
    ).out
    assert "[/b] \\x1b[2J" in shown
