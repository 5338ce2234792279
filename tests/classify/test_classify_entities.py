import json
import math

import pytest
import torch

from kechat import Classifier, Entry, Glossary, UserError
from kechat.classify.cloze import MaskedLM, masked_lm
from kechat.classify.entities.pairs import dictionary_type, same_name_pairs
from kechat.classify.entities.plet import pair_loss
from kechat.classify.entities.prompts import NAMED, NAMELESS, InText, prompt
from kechat.classify.entities.type_words import nearest_nouns
from kechat.classify.templates import ENTITY_TEMPLATES
from kechat.corpus.labelled import Passage, mention_rows
from kechat.knowledge.names import find_names

T = torch.tensor
TYPES = ["drink/tea", "drink/coffee", "company"]
EXAMPLES = [
    {"text": text.format(name), "mention": name, "label": label}
    for label, text in zip(TYPES, ["hot {} tea", "cold {} coffee", "the {} company"], strict=True)
    for name in ("Zorvia", "Brelvo", "Quill", "Mopsa")
]


@pytest.fixture(scope="module")
def typer(tiny):
    return Classifier.fit(train=EXAMPLES, task="entity", **tiny)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("I met Ada Lovelace in New York on Sunday.", ["Ada Lovelace", "New York"]),
        ("got any zorvia? i had it in london", ["zorvia", "london"]),
        ("Brelvo is nice. The Bank of England isn't.", ["Brelvo", "Bank of England"]),
        ("I run Windows 10, and that'll do", ["Windows 10"]),
        ("do you ship to new zealand or New york", ["new zealand", "New york"]),
        ("WHERE IS MY ZORVIA", ["ZORVIA"]),
        ("Where Is My Order", []),
        ("i didnt recieve it, pls mail zed@qorp.example whenever", []),
        ("", []),
    ],
)
def test_names_are_found_in_any_case_and_typing_slips_are_not(text, names):
    assert [text[start:end] for start, end in find_names(text)] == names


def test_a_glossarys_terms_are_names_even_if_they_are_everyday_words():
    text = "two oat crumbles and a Zorvia"
    found = find_names(text, Glossary([Entry("Oat Crumbles", "small biscuits")]))
    assert [text[start:end] for start, end in found] == ["oat crumbles", "Zorvia"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "text,start,end,label\n  Cafe\u0301 has Zorvia,12,18,drink\n"),
        ("b.csv", "Label;Mention;Text\r\ndrink;zorvia;Zorvian or Zorvia\r\n"),
        ("c.jsonl", '{"text": "a Zorvia", "start": 2.0, "end": "8", "label": "drink"}'),
    ],
)
def test_a_mention_is_placed_in_the_text_as_it_was_saved(write, name, content):
    [(_, example)] = mention_rows(write(name, content))
    assert example.text[slice(*example.span)] == "Zorvia"
    assert example.span[1] == len(example.text)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({}, "'start' and 'end'"),
        ({"start": 2}, "whole numbers"),
        ({"start": -1, "end": 3}, "whole numbers"),
        ({"start": 5, "end": 2}, "is no mention"),
        ({"start": 2, "end": 99}, "8 characters"),
        ({"start": 1, "end": 7}, "cuts a word"),
        ({"mention": "Brelvo"}, "not in the text"),
        ({"start": 3, "end": 8, "mention": "Zorvia"}, "is 'orvia'"),
    ],
)
def test_a_misplaced_mention_is_refused_with_its_cause(fields, cause):
    with pytest.raises(UserError, match=cause):
        list(mention_rows([{"text": "a Zorvia", "label": "drink", **fields}]))


@pytest.mark.parametrize(
    ("template", "cloze"),
    [
        ("t1", "hot tea now. tea is<mask>."),
        ("t2", "hot tea now. tea is a<mask>."),
        ("t3", "hot tea now. In this sentence, tea is a<mask>."),
        (NAMELESS, "hot X now. In this sentence, X is a<mask>."),
    ],
)
def test_the_cloze_follows_the_text_and_asks_about_its_mention(tiny, template, cloze):
    model = masked_lm(tiny["masked_lm"])
    mention = InText.at("hot tea now", (4, 7), 0)
    tokens, cut = prompt(model, ENTITY_TEMPLATES.get(template, template), mention)
    assert model.tokenizer.decode([index for index, _ in tokens][1:-1]) == cloze
    assert model.tokenizer.decode([i for i, own in tokens if own]) in (" tea", " X")
    assert not cut


@pytest.mark.parametrize(("before", "after"), [(2000, 0), (0, 2000), (2000, 2000)])
def test_a_long_text_is_cut_but_never_its_mention_or_the_mask(tiny, typer, before, after):
    text = "hot " * before + "coffee" + " <mask> cold" * after
    model, span = masked_lm(tiny["masked_lm"]), (4 * before, 4 * before + 6)
    tokens, _ = prompt(model, NAMED, InText.at(text, span, 0))
    assert len(tokens) == model.limit
    assert [index for index, _ in tokens].count(model.mask) == 1
    assert model.tokenizer.decode([i for i, own in tokens if own]).strip() == "coffee"
    assert typer.type_mentions(text, [span])[0].truncated


def test_each_noun_goes_to_its_nearest_type_if_any_is_near():
    cosines = T([[0.9, 0.5], [0.3, 0.4], [0.1, 0.0], [0.95, 0.1], [0.5, 0.2]])
    assert nearest_nouns(cosines, 2) == [[3, 0], [1]]


def test_a_hierarchical_type_has_words_from_each_level(typer):
    labels = typer.describe()["labels"]
    assert {"drink", "tea"} <= labels["drink/tea"]["words"].keys()
    assert {"drink", "coffee"} <= labels["drink/coffee"]["words"].keys()
    assert "tea" not in labels["drink/coffee"]["words"]


def test_a_row_without_a_place_has_its_names_found_and_typed_in_one_batch(typer, monkeypatch):
    batches = []
    read = MaskedLM.read
    monkeypatch.setattr(
        MaskedLM, "read", lambda m, ids, *a: batches.append(len(ids)) or read(m, ids, *a)
    )
    answer = typer.predict("hot Zorvia and the Ab company")
    assert [(m.text, m.start, m.end) for m in answer.mentions] == [
        ("Zorvia", 4, 10),
        ("Ab", 19, 21),
    ]
    assert batches == [2, 2]  # with the names shown, then hidden
    assert answer.label == answer.mentions[0].label
    nameless = typer.predict("is it hot?").as_json()
    assert (nameless["label"], nameless["abstained"], nameless["mentions"]) == (None, True, [])


@pytest.mark.parametrize(
    "settings", [{}, {"method": "plet"}, {"method": "plet", "templates": ["soft", "T1"]}]
)
def test_examples_are_learnt_and_a_saved_typer_predicts_the_same(tiny, tmp_path, settings):
    rows = [row | {"text": f"{row['text']} {n}"} for row in EXAMPLES for n in range(12)]
    fitted = Classifier.fit(train=rows, task="entity", **tiny, **settings)
    assert fitted.evaluate(rows).accuracy > 0.55  # chance is a third
    fitted.save(tmp_path / "typer")
    loaded = Classifier.load(tmp_path / "typer")
    assert list(loaded.predict_many(EXAMPLES)) == list(fitted.predict_many(EXAMPLES))


def test_a_type_without_examples_and_one_with_a_single_example_fit(tiny):
    fitted = Classifier.fit([*TYPES, "sport"], EXAMPLES[:5], task="entity", **tiny)
    assert sum(fitted.predict("hot Zorvia").scores.values()) == pytest.approx(1)
    assert len(fitted.predict("hot Zorvia").scores) == 4


def test_the_pair_loss_is_the_one_worked_out_by_hand():
    first, second = T([[1.0, 0], [0.5, 0.5]]), T([[1.0, 0], [0, 1.0]])
    apart = 1.5 - 0.75 * math.log2(3)  # of (1/2, 1/2) from (1, 0) or (0, 1)
    agree = -math.log(1 - apart) / 2
    assert pair_loss(first, second, torch.zeros(2, 2, dtype=bool)).item() == pytest.approx(
        agree, abs=1e-4
    )
    both = agree - 0.5 * math.log(apart) / 2
    assert pair_loss(first, second, ~torch.eye(2, dtype=bool)).item() == pytest.approx(
        both, abs=1e-4
    )


def test_pairs_share_a_name_and_take_its_type_from_the_glossary_or_wordnet():
    glossary = Glossary([Entry("Zorvia", "a smoked green tea")])
    texts = ["I like zorvia", "Zorvia is hot in Norway", "We left Norway", "I met Mopsa"]
    pairs = same_name_pairs([Passage(text) for text in texts], glossary)
    assert {(pair.second.name, pair.kind) for pair in pairs} == {
        ("Zorvia", "food"),
        ("Norway", "location"),
    }
    assert dictionary_type("Washington", glossary) == ""


def test_self_supervision_makes_one_name_agree_across_texts(tiny):
    texts = [
        f"{way} {name} {n}"
        for name in ("Norway", "Einstein")
        for way in ("hot", "my")
        for n in "abcdefghij"
    ]
    settings = {"task": "entity", "method": "plet", **tiny}
    before, after = (Classifier.fit(TYPES, unlabelled=some, **settings) for some in (None, texts))
    assert "self-supervised on 20 pairs" in after.notes[0]
    assert before.predict(texts[0]).scores != after.predict(texts[0]).scores
    assert "too few" in Classifier.fit(TYPES, unlabelled=texts[:3], **settings).notes[-1]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "kpt"}, "Choose auto or plet"),
        ({"method": "plet", "templates": "soft"}, "is trained"),
        ({"method": "plet", "templates": "{text} It is {mask}"}, "{entity}"),
        ({"templates": "t1"}, "--method plet"),
    ],
)
def test_settings_that_do_not_suit_entities_are_refused(tiny, settings, cause):
    with pytest.raises(UserError, match=cause):
        Classifier.fit(TYPES, task="entity", **tiny, **settings)


def test_the_command_types_given_and_found_mentions_and_measures_them(
    typer, command, write, tmp_path
):
    typer.save(tmp_path / "typer")
    piped = 'hot Zorvia tea\n{"text": "hot Zorvia tea", "start": 4, "end": 10}\n'
    found, given = command(
        "classify", "predict", tmp_path / "typer", "-", stdin=piped
    ).out.splitlines()
    assert found == given
    assert json.loads(found)["mentions"][0]["label"] == "drink/tea"
    measured = command("classify", "eval", tmp_path / "typer", write("a.jsonl", EXAMPLES), "--json")
    assert json.loads(measured.out)["texts"] == len(EXAMPLES)


@pytest.mark.downloads
def test_context_decides_what_a_name_is():
    typer = Classifier.fit(["place", "person", "album", "drink"], task="entity")
    texts = {
        "London is the band's fifth album": "album",
        "We moved to London last year": "place",
        "can i get a hot cup of zorvia with milk": "drink",
    }
    assert [each.label for each in typer.predict_many(list(texts))] == list(texts.values())
