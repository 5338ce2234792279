import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kechat
from kechat import Entry, Glossary, UserError
from kechat.corpus.dialogues import Dialogue, Turn, read_dialogues
from kechat.knowledge.split import split_dialogues
from kechat.storage import bundled_folder

DATA = bundled_folder("data")
NAMES = ["Zorvia", "Plimberry", "Quennix", "Tavis", "Dorl", "Mabbot", "Ulmo", "Wexin"]
SHARES = {"valid": 0.1, "seen": 0.1, "unseen": 0.15}


def about(entity, text, knowledge=""):
    return Dialogue((Turn("user", text), Turn("assistant", "Yes.", knowledge)), entity)


def text_of(dialogues):
    return " ".join(f"{t.content} {t.knowledge}" for d in dialogues for t in d.turns).lower()


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_no_unseen_entity_is_in_train_in_any_form(seed):
    plurals = {"Plimberry": "plimberries", "Quennix": "quennixes", "Tavis": "tavises"}
    glossary = Glossary(Entry(name, "a tea", aliases=(f"old {name[::-1]}",)) for name in NAMES)
    dialogues = [about((name,), f"{name} number {n}?") for name in NAMES for n in range(6)]
    for name in NAMES:  # rows that name it, and do not list it
        dialogues += [
            about((), f"two {plurals.get(name, name + 's').upper()}"),
            about((), "hello", f"{name}'s smell"),
            about((), f"an old {name[::-1]}"),
        ]
    result = split_dialogues(dialogues, glossary, seed=seed, **SHARES)
    train = text_of(result.parts["train"])
    unseen = {entity for dialogue in result.parts["unseen"] for entity in dialogue.entities}
    assert unseen == set(result.held_out) != set()
    assert not [
        name for name in unseen if name.lower()[:-1] in train or name.lower()[::-1] in train
    ]
    assert all(e.lower() in train for d in result.parts["seen"] for e in d.entities)
    assert Counter(d for part in result.parts.values() for d in part) == Counter(dialogues)


def test_entities_are_found_where_rows_list_none():
    dialogues = [about(None, f"Is the {name} good, {n}?") for name in NAMES for n in range(4)]
    result = split_dialogues(dialogues, Glossary(), seed=0, **SHARES)
    assert result.held_out and set(result.held_out) <= set(NAMES)
    assert not any(name.lower() in text_of(result.parts["train"]) for name in result.held_out)


def test_copies_of_a_dialogue_stay_on_one_side():
    dialogues = [about((name,), f"{name} {n}") for name in NAMES for n in range(4)] * 2
    parts = split_dialogues(dialogues, Glossary(), seed=0, **SHARES).parts
    assert parts["seen"] and not set(parts["train"]) & {*parts["seen"], *parts["valid"]}


def test_an_entity_in_every_dialogue_cannot_be_held_out():
    dialogues = [about(("Zorvia",), f"Zorvia {n}") for n in range(20)]
    with pytest.raises(UserError, match="No entity can be held out"):
        split_dialogues(dialogues, Glossary(), seed=0, **SHARES)


def test_the_example_splits_into_files_and_never_over_others(tmp_path):
    result = kechat.split(
        DATA / "dialogues.jsonl", tmp_path / "out", glossary=DATA / "glossary.csv"
    )
    train = text_of(read_dialogues(tmp_path / "out" / "train.jsonl"))
    assert len(read_dialogues(tmp_path / "out" / "unseen.jsonl")) >= 30
    assert not [name for name in result.held_out if re.search(rf"\b{name.lower()}", train)]
    with pytest.raises(UserError, match="already exists"):
        kechat.split(DATA / "dialogues.jsonl", tmp_path / "out")
