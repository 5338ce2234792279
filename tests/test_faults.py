"""Full disks, kills, no network, and files that someone else made."""

import json
import pickle
import shutil
import socket
from contextlib import contextmanager
from pathlib import Path

import pytest
from classify.conftest import tiny_classifier_models  # noqa: F401

import kechat
from kechat import UserError
from kechat.models import hub
from kechat.training import loop

resource = pytest.importorskip("resource")


class Killed(BaseException):
    pass


@contextmanager
def disk_full_at(size):
    """No file can grow past `size` bytes."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def contents(folder):
    return {f.name: f.read_bytes() for f in folder.iterdir() if f.is_file() and f.name[0] != "."}


@pytest.fixture
def classifier(tiny_classifier_models):  # noqa: F811
    return kechat.Classifier.fit(["refund", "hours"], encoders=tiny_classifier_models["encoder"])


@pytest.mark.parametrize("changes", [{}, {"checkpoint_every": 1}], ids=["model", "checkpoint"])
def test_a_full_disk_gives_one_line_and_leaves_the_earlier_run(
    command, run, quick, tmp_path, changes
):
    folder = shutil.copytree(run, tmp_path / "run")
    words = [f"{key}={value}" for key, value in quick(folder, **changes).items()]
    with disk_full_at(50_000):
        ended = command("train", "plain-bart", *words, "--overwrite")
    assert ended.status == 2 and ended.err.endswith("File too large.\n")
    assert contents(folder) == contents(run)
    assert command("train", "plain-bart", *words, "--resume").status == 0
    assert json.loads((folder / "kechat.json").read_text())["input"]["notes"] == "none"
    assert not (folder / ".next").exists()


def test_a_kill_while_a_run_takes_anothers_place_is_mended_by_resuming(
    run, quick, tmp_path, monkeypatch
):
    folder = shutil.copytree(run, tmp_path / "run")
    kechat.train("plain-bart", quick(tmp_path / "unbroken"))
    replace = Path.replace

    def dying(self, target):
        if Path(target) == folder / "model.safetensors":
            raise Killed
        return replace(self, target)

    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Path, "replace", dying)
        kechat.train("plain-bart", quick(folder), overwrite=True)
    monkeypatch.setattr(loop, "run_training", None)  # nothing is trained again
    kechat.train("plain-bart", quick(folder), resume=True)
    ours, theirs = contents(folder), contents(tmp_path / "unbroken")
    assert ours.keys() == theirs.keys() and ours["model.safetensors"] == theirs["model.safetensors"]


def test_a_classifier_outlasts_a_full_disk_and_a_kill_between_its_renames(classifier, tmp_path):
    folder = tmp_path / "intents"
    classifier.save(folder)
    saved = contents(folder)
    with disk_full_at(100), pytest.raises(OSError, match="intents"):
        classifier.save(folder, overwrite=True)
    assert contents(folder) == saved
    folder.rename(tmp_path / ".intents.123.previous")
    assert kechat.Classifier.load(folder).labels == classifier.labels
    classifier.save(folder)
    assert list(tmp_path.iterdir()) == [folder]


def test_a_full_disk_leaves_the_glossary_and_the_chats(write, tmp_path):
    glossary = write("g.csv", "term,definition\nBrelvo,a tea\n")
    agent = kechat.Agent(write("bot.yaml", "glossary: g.csv\nroutes: [{say: Hello}]"))
    chats = kechat.Chats(tmp_path / "chats.sqlite3")
    chat = chats.start(kechat.Chat("bot", name="bot"), [kechat.ChatTurn("first")])
    with disk_full_at(30), pytest.raises(UserError, match="Could not save"):
        agent.define("Zorvia", "a soup")
    with disk_full_at(chats.path.stat().st_size), pytest.raises(UserError, match="saved chats"):
        chats.add(chat.id, kechat.ChatTurn("long " * 15_000))
    assert glossary.read_text() == "term,definition\nBrelvo,a tea\n"
    assert [turn.text for turn in chats.turns(chat.id)] == ["first"]


@pytest.fixture
def attempts(monkeypatch):
    """No network. Gives the addresses that were tried."""
    tried = []

    def refuse(*address, **_):
        tried.append(address)
        raise socket.gaierror("no network")

    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    return tried


@pytest.mark.downloads
def test_what_is_downloaded_works_without_touching_the_network(
    request, quick, shop, write, tmp_path
):
    model, encoder = "google/flan-t5-small", "sentence-transformers/all-MiniLM-L6-v2"
    hub.model_folder(model), hub.model_folder(encoder)
    tried = request.getfixturevalue("attempts")
    kechat.preview("default", quick(tmp_path, model=model))
    kechat.evaluate(model, write("d.csv", "prompt,reply\nHi,Hello\n"), generate=True)
    bot = f"model: {model}\nintents: {{labels: [hours, refund], encoders: {encoder}}}"
    agent = kechat.Agent(write("bot.yaml", bot))
    assert agent.analyse("When are you open?").intent and agent.reply("Is Zorvia a tea?").generated
    assert tried == []


def test_a_model_that_is_not_downloaded_gives_one_line(command, attempts):
    ended = command("reply", "nobody/no-such-model", "my secret")
    assert ended.status == 2 and ended.err.count("\n") == 1 and "connection" in ended.err
    assert attempts and "secret" not in str(attempts)


@pytest.fixture
def trap(tmp_path):
    """Code that would leave a mark, as source and as a pickle. No test may see the mark."""
    mark = tmp_path / "ran"

    class Marking:
        def __reduce__(self):
            return open, (str(mark), "w")

    yield f"open({str(mark)!r}, 'w')\nclass Own: pass\n", pickle.dumps(Marking(), protocol=2)
    assert not mark.exists()


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_a_runs_own_code_is_not_run(run, tmp_path, trap):
    folder = shutil.copytree(run, tmp_path / "run")
    (folder / "own.py").write_text(trap[0])
    classes = dict.fromkeys(["AutoConfig", "AutoModelForSeq2SeqLM"], "own.Own")
    edit_json(folder / "config.json", auto_map=classes)
    edit_json(folder / "tokenizer_config.json", auto_map={"AutoTokenizer": ["own.Own", None]})
    assert kechat.Generator(folder).reply("Hi").reply == kechat.Generator(run).reply("Hi").reply
    edit_json(folder / "config.json", model_type="own")
    with pytest.raises(UserError, match="could not be opened"):
        kechat.Generator(folder)


def test_pickled_weights_are_not_run(run, tmp_path, trap):
    folder = shutil.copytree(run, tmp_path / "run")
    (folder / "model.safetensors").unlink()
    (folder / "pytorch_model.bin").write_bytes(trap[1])
    with pytest.raises(UserError, match="could not be opened"):
        kechat.Generator(folder).reply("Hi")


def test_an_encoders_own_code_is_not_run(tiny_classifier_models, tmp_path, trap):  # noqa: F811
    folder = shutil.copytree(tiny_classifier_models["encoder"], tmp_path / "encoder")
    (folder / "own.py").write_text(trap[0])
    module = {"idx": 0, "name": "0", "path": "", "type": "own.Own"}
    (folder / "modules.json").write_text(json.dumps([module]))
    with pytest.raises(UserError):
        kechat.Classifier.fit(["refund", "hours"], encoders=str(folder))


def test_a_bot_file_builds_no_python_objects(write, tmp_path, trap):
    text = f"name: !!python/object/apply:builtins.open ['{tmp_path / 'ran'}', w]"
    with pytest.raises(UserError, match="line 1"):
        kechat.Agent(write("bot.yaml", text))


def test_a_newer_run_or_classifier_is_refused_by_name(run, classifier, quick, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    classifier.save(tmp_path / "intents")
    for record in (folder / "kechat.json", tmp_path / "intents/classifier.json"):
        edit_json(record, format_version=99)
    for opening in (
        lambda: kechat.Generator(folder),
        lambda: kechat.train("plain-bart", quick(folder), overwrite=True),
        lambda: kechat.Classifier.load(tmp_path / "intents"),
    ):
        with pytest.raises(UserError, match=r"\.json has format version 99"):
            opening()
