import textwrap

import pytest
from classify.conftest import tiny_classifier_models  # noqa: F401

import kechat
from kechat.agent.classifiers import Classifiers
from kechat.agent.records import Choice

TYPES = {"Zorvia": "drink", "zorvia": "drink", "Quarnby": "place", "green tea": "drink"}


@pytest.fixture(autouse=True)
def private_data(tmp_path, monkeypatch):
    monkeypatch.setenv("KECHAT_DATA", str(tmp_path / "data"))


@pytest.fixture
def bot(write, tmp_path):
    """`bot(text)` is an agent for that bot file, beside a glossary that has Brelvo."""
    write("glossary.csv", "term,definition\nBrelvo,Brelvo is a smoked green tea.\n")

    def agent(text, **options):
        write("bot.yaml", textwrap.dedent(text).lstrip("\n"))
        return kechat.Agent(tmp_path, **options)

    return agent


@pytest.fixture
def scripted(monkeypatch):
    """Classifiers that choose each label that a text spells out. Gives the tasks that ran."""
    ran = []

    def spelled(self, kind, text):
        ran.append(kind)
        return [name for name in self._bot.tasks[kind].names if name in text]

    def choose(self, kind, text):
        found = spelled(self, kind, text)
        label = (found or self._bot.tasks[kind].names)[0]
        return Choice(label, 0.9, not found, {label: 0.9})

    def types(self, text, spans):
        ran.extend(["entity"] * bool(spans))
        return [Choice(TYPES.get(text[a:b], ""), 0.9, text[a:b] not in TYPES) for a, b in spans]

    monkeypatch.setattr(Classifiers, "choose", choose)
    monkeypatch.setattr(
        Classifiers, "tags", lambda *a: dict.fromkeys(spelled(a[0], "tags", a[1]), 1)
    )
    monkeypatch.setattr(Classifiers, "types", types)
    monkeypatch.setattr(Classifiers, "get", lambda self, kind, on_progress=None: ran.append(kind))
    return ran


@pytest.fixture
def talk():
    """The responses to some messages, with the history and the state carried along."""

    def responses(agent, *texts):
        messages, found = [], []
        for text in texts:
            messages.append({"role": "user", "content": text})
            found.append(agent.reply(messages, state=found[-1].state if found else None))
            messages.append({"role": "assistant", "content": found[-1].reply})
        return found

    return responses
