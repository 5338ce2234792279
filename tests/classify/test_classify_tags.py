import json
from itertools import combinations

import pytest
import torch

from kechat import Classifier, UserError
from kechat.classify.cloze import MaskedLM
from kechat.classify.prediction import Prediction
from kechat.classify.tags import label_prompt
from kechat.classify.tags.evaluation import TagEvaluation
from kechat.classify.tags.fitting import learnt
from kechat.classify.tags.lessons import Lessons, best_threshold
from kechat.corpus.labelled import Tagged, tagged_rows

T = torch.tensor
WORDS = {"Tea": "tea", "refund": "refund", "sport": "football"}
ROWS = [
    {"text": " ".join([opening, *(WORDS[tag] for tag in tags)]), "labels": list(tags)}
    for opening in ("i want", "is it", "where is my", "this was", "give me", "all about", "the")
    for count in range(4)
    for tags in combinations(WORDS, count)
]


@pytest.fixture(scope="module", params=[{}, {"tune": False}, {"method": "lp-mtc"}], ids=str)
def tagger(tiny, request):
    rows = [row | {"text": f"{n} {row['text']}"} for row in ROWS for n in range(4)]
    with pytest.MonkeyPatch.context() as patch:  # a random masked LM has everything to learn
        if request.param.get("method"):
            patch.setattr(label_prompt, "_LORA_RATE", 3e-3)
            patch.setattr("kechat.classify.tags.lessons._EPOCHS", 25)
            patch.setattr("kechat.classify.tags.lessons._MOST_EPOCHS", 25)
        return Classifier.fit(train=[*ROWS, *rows], task="tags", **tiny, **request.param)


def test_tags_are_learnt_and_a_text_may_have_none_or_several(tagger):
    assert tagger.evaluate(ROWS).micro_f1 > 0.8
    assert tagger.evaluate([Tagged("i want tea", ("Tea",))]).texts == 1
    counts = {len(each.labels) for each in tagger.predict_many(ROWS)}
    assert {0, 2} <= counts
    assert all(each.abstained == (not each.labels) for each in tagger.predict_many(ROWS))
    assert tagger.predict("  ").labels == []


def test_a_saved_tagger_predicts_the_same_alone_or_in_a_batch(tagger, tmp_path):
    tagger.save(tmp_path / "tags")
    loaded, together = Classifier.load(tmp_path / "tags"), list(tagger.predict_many(ROWS))
    assert list(loaded.predict_many(ROWS)) == together
    assert loaded.predict(ROWS[5]["text"]).scores == pytest.approx(together[5].scores, abs=1e-4)
    assert loaded.predict("tea " * 2000).truncated


def test_the_command_prints_tags_and_measures_them(tagger, command, write, tmp_path):
    tagger.save(folder := tmp_path / "tags")
    line = command("classify", "predict", folder, "-", "--threshold", 0, stdin="i want tea\n").out
    assert sorted(json.loads(line)["labels"]) == sorted(WORDS)
    rows = write("rows.jsonl", [*ROWS, {"text": "<b>tea</b>", "labels": ["sport", "new"]}])
    assert (
        "Micro-F1" in command("classify", "eval", folder, rows, "--report", tmp_path / "r.html").out
    )
    assert "&lt;b&gt;tea" in (tmp_path / "r.html").read_text()


def test_one_tag_works_from_its_name_alone(tiny):
    tagger = Classifier.fit([{"label": "drink", "words": ["tea"]}], task="tags", **tiny)
    assert tagger.predict("i want tea").score > tagger.predict("i want football").score
    with pytest.raises(UserError, match="learns from examples"):
        Classifier.fit(["drink"], task="tags", method="lp-mtc", **tiny)


@pytest.mark.parametrize(
    "content",
    [
        'text,labels\nhi,\ntea back,"tea, refund"\n',
        "Tags;Text\r\n;hi\r\n\r\ntea|refund;tea back\r\n",
        "text,labels\nhi,[]\ntea back,\"['tea', 'refund']\"\n",
        "text,labels\nhi,[]\ntea back,['tea' 'refund']\n",
    ],
)
def test_a_table_lists_tags_as_people_and_pandas_write_them(write, content):
    found = [tagged for _, tagged in tagged_rows(write("tags.csv", content))]
    assert found == [Tagged("hi", ()), Tagged("tea back", ("tea", "refund"))]


def test_the_threshold_comes_from_texts_that_were_not_trained_on():
    lessons = Lessons([str(n) for n in range(1000)], (torch.arange(1000) % 2).float()[:, None])
    taught, asked = [], []

    def stage(reading, logits):
        asked.extend(reading.texts)
        return T([[0.9 if int(text) % 2 else 0.6] for text in reading.texts]).logit()

    def learn(some):
        taught.append(set(some.texts))
        return stage

    _, threshold, held = learnt(
        learn, lessons, lessons.take(T([], dtype=int)), None, None, refit=True
    )
    assert held == len(asked) == 200
    assert taught[0].isdisjoint(asked)
    assert len(taught[1]) == 1000
    assert 0.6 < threshold < 0.9


def test_few_held_back_tags_barely_move_the_threshold():
    assert best_threshold(T([[0.95], [0.8]]), T([[1.0], [0.0]])) == pytest.approx(0.36, abs=0.01)


def test_micro_and_macro_f1_are_the_ones_worked_out_by_hand():
    rows = [Tagged("x", ("a", "B")), Tagged("y", ("a",)), Tagged("z", ())]
    answers = [Prediction("a", False, {}, 1, False, tags) for tags in (["a"], ["a"], ["a"])]
    result = TagEvaluation.of(rows, ["a", "b"], answers)
    assert (result.micro_f1, result.macro_f1, result.exact) == pytest.approx((2 / 3, 0.4, 1 / 3))
    assert [(m.label, m.missed, m.added) for m in result.mistakes] == [("a", 0, 1), ("b", 1, 0)]


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_two_hundred_tags_leave_the_text_its_room(tiny_classifier_models, family):
    model = MaskedLM(tiny_classifier_models[family])
    model.added = torch.randn(5 * 200, 48)
    prompter = label_prompt.Prompter(model, 200)
    rows, cut = prompter.rows(["tea " * 50 + last for last in ("hot", "cold")])
    slots = prompter.read(model.padded(rows))[1]
    assert not cut.any()
    assert slots.shape == (2, 200, 48)
    assert not torch.equal(*slots)


def test_training_shows_some_slots_their_true_answer(tiny):
    model = MaskedLM(tiny["masked_lm"])
    prompter = label_prompt.Prompter(model, 3)
    ids = model.padded(prompter.rows(["tea"])[0])
    prompter.reveal(ids, T([[1.0, 0, 1]]), T([[True, True, False]]))
    parts = (ids[0, prompter.slots] - model.first_added) % 5
    assert parts.tolist() == [label_prompt.YES, label_prompt.NO, label_prompt.MASKED]
    shown = label_prompt.slots_shown(400, 50, torch.Generator().manual_seed(0))
    assert 0.4 < (~shown.any(1)).float().mean() < 0.65


@pytest.mark.downloads
def test_tags_work_from_names_alone():
    tagger = Classifier.fit(["refund", "urgent", "delivery"], task="tags")
    assert set(tagger.predict("I need my refund urgently").labels) == {"refund", "urgent"}
    assert tagger.predict("what kinds of tea do you sell?").labels == []
