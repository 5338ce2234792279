"""Labels, examples and settings: what is read from them, and what is refused."""

import pytest

from kechat.classify import given as limits
from kechat.classify.given import Given
from kechat.classify.names import spoken
from kechat.classify.polarity import polarity_words
from kechat.classify.settings import Settings
from kechat.corpus.labelled import Example, Label, read_texts
from kechat.errors import UserError


@pytest.fixture
def file(tmp_path):
    def write(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("card_arrival", "card arrival"),
        ("PlayMusic", "play music"),
        ("PINChange", "pin change"),
        ("iPhone", "iphone"),
        ("ATMs", "atms"),
        ("reverted_card_payment?", "reverted card payment"),
        ("billing.late-fee", "billing late fee"),
        ("Sci/Tech", "sci tech"),
        ("C++", "c++"),
        ("-1", "-1"),
        ("?", "?"),
    ],
)
def test_a_name_is_read_as_a_person_would_say_it(name, said):
    assert spoken(name) == said


def test_polarity_names_share_out_the_lexicon():
    good, very_good, bad, angry = polarity_words(["good", "very good", "not good", "angry"])
    assert "nice" in good and "superb" in very_good and not set(good) & set(very_good)
    assert {"poor", "awful"} <= set(bad)
    assert angry == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("labels.txt", "\ufeffNA\r\n\r\n 007 \r\nnull\r\n"),
        ("labels", "label\nNA\n007\nnull"),
        ("labels.txt", "Label\tDescription\nNA\t\n007\t\nnull\t\n"),
        ("labels.csv", "My labels\n\nLabel ;description\nNA;\n007;\nnull;\n"),
        ("labels.jsonl", '{"label": "NA"}\n{"label": "007"}\n{"label": "null"}\n'),
    ],
)
def test_labels_read_the_same_however_they_were_saved(file, name, text):
    labels = Given.read(file(name, text), None, None).labels
    assert labels == (Label("007"), Label("NA"), Label("null"))


def test_labels_bring_descriptions_and_words(file):
    path = file("labels.csv", 'label,description,words\ntea,a hot drink,"chai, green tea"\nx,,\n')
    assert Given.read(path, None, None).labels[0] == Label(
        "tea", "a hot drink", ("chai", "green tea")
    )


@pytest.mark.parametrize(
    "train",
    [
        {"a": ["one"], "b": "two"},
        [("two", "b"), ("one", "a"), ("one", "a")],
        [{"text": "one", "label": "a"}, Example("two", "b")],
    ],
)
def test_examples_in_memory_may_take_several_shapes(train):
    assert Given.read(None, train, None).examples == (Example("one", "a"), Example("two", "b"))


def test_a_label_given_no_examples_in_a_mapping_is_still_a_label():
    labels = Given.read(None, {"a": ["one"], "b": ["two"], "c": []}, None).labels
    assert [label.name for label in labels] == ["a", "b", "c"]


def test_a_label_typed_in_another_case_joins_its_usual_spelling():
    given = Given.read(None, [("a", "Refund"), ("b", "refund"), ("c", "refund"), ("d", "x")], None)
    assert [label.name for label in given.labels] == ["refund", "x"]


def test_an_empty_text_keeps_its_row_but_a_missing_column_is_a_mistake(file):
    assert list(read_texts(file("a.jsonl", '{"text": ""}\n{"text": "hi"}\n'))) == ["", "hi"]
    with pytest.raises(UserError, match="line 1: 'text' is missing"):
        list(read_texts(file("b.jsonl", '{"sentence": "hi"}\n')))


def test_a_text_file_in_another_encoding_is_named_as_such(file):
    with pytest.raises(UserError, match="UTF-8"):
        list(read_texts(file("texts.txt", "hello", "utf-16-le")))


@pytest.mark.parametrize(
    ("labels", "train", "message"),
    [
        (None, None, "--labels"),
        (["only"], None, "two labels or more"),
        (["refund", "b"], [("text", "refnd")], "item 1: 'refnd' .* Did you mean 'refund'"),
        (["play_music", "PlayMusic"], None, "read the same"),
        ([("a", "this"), ("a", "that")], None, "listed twice"),
        (None, [{"text": "x", "labels": ["a"]}], "--task tags"),
        (None, [("x", "a" * 201)], "Is this a text"),
        (map(str, range(10**9)), None, "more than 1,000 labels"),
    ],
)
def test_a_mistake_in_the_labels_is_explained(labels, train, message):
    with pytest.raises(UserError, match=message):
        Given.read(labels, train, None)


def test_too_many_examples_are_refused_and_too_many_texts_are_sampled(monkeypatch):
    monkeypatch.setattr(limits, "MAX_EXAMPLES", 10)
    monkeypatch.setattr(limits, "MAX_UNLABELLED", 100)
    with pytest.raises(UserError, match="more than 10 examples"):
        Given.read(None, ((str(n), "a") for n in range(10**9)), None)
    sample = Given.read(["a", "b"], None, map(str, range(1000))).unlabelled
    assert len(sample) == 100
    assert 35 < sum(int(each.text) >= 500 for each in sample) < 65


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": "topics"}, "Did you mean 'topic'"),
        ({"metod": "kpt"}, "Did you mean 'method'"),
        ({"threshold": 2}, "'threshold' cannot be 2"),
        ({"templates": "It was {mask}."}, "{text} once"),
        ({"templates": "{text} {mask} {label}"}, "no other slot"),
        ({"augment": ["other"]}, "--method ulr"),
        ({"method": "ulr", "templates": "{text} {mask}"}, "--ulr kpt"),
    ],
)
def test_a_mistake_in_the_settings_is_explained(options, message):
    with pytest.raises(UserError, match=message):
        Settings.checked(**options)
