import math

import numpy as np
import pytest

import kechat
from kechat import Glossary, UserError
from kechat.corpus.dialogues import read_dialogues
from kechat.evaluation.metrics import reply_metrics
from kechat.evaluation.perplexity import example_losses, paired_interval
from kechat.models.loading import DialogueModel
from kechat.models.replies import NoteGiver, replies_of, reply_example
from kechat.models.scoring import Scorer


def figures(*arguments, **options):
    [split] = kechat.evaluate(*arguments, **options)["splits"].values()
    return split


def test_perplexity_is_weighted_by_token_and_the_same_at_any_batch_size(tiny, family, shop):
    model = DialogueModel(tiny(family))
    replies = [reply for dialogue in read_dialogues(shop.valid) for reply in replies_of(dialogue)]
    examples = [reply_example(model.format, r, NoteGiver(Glossary()), whole=True) for r in replies]
    alone = [example_losses(Scorer(model.network), [example])[0] for example in examples]
    tokens = sum(len(example.target) for example in examples)
    scored = figures(tiny(family), shop.valid)
    assert scored["tokens"] == tokens
    assert scored["perplexity"] == pytest.approx(math.exp(sum(alone) / tokens), rel=1e-5)


def test_reply_metrics_match_a_case_worked_by_hand():
    replies = ["The tea, is hot!", "tea is tea"]
    assert reply_metrics(replies, ["a hot tea", "coffee"], ["", "Tea"]) == pytest.approx(
        {"f1": (0.8 + 0) / 2, "knowledge_f1": 0.5, "distinct_1": 3 / 6, "distinct_2": 3 / 4}
    )


def test_the_bootstrap_is_paired():
    theirs = np.random.default_rng(0).uniform(10, 100, 200)
    assert paired_interval(theirs - 1, theirs, np.ones(200)) == pytest.approx((-1, -1))
    low, high = paired_interval(theirs[::-1], theirs, np.ones(200))
    assert low < 0 < high and high - low == pytest.approx(
        2 * 1.96 * 2 * theirs.std() / 400**0.5, rel=0.2
    )


def test_a_run_beats_the_model_it_came_from(run, tiny, shop):
    scored = figures(run, shop.valid, baseline=tiny("bart"))
    difference = scored["difference"]["perplexity"]
    assert difference["value"] == pytest.approx(
        scored["perplexity"] - scored["baseline"]["perplexity"]
    )
    assert difference["interval"][0] < difference["value"] < difference["interval"][1] < 0


def test_perplexities_are_not_compared_across_tokenizers(run, tiny, shop):
    with pytest.raises(UserError, match="different tokenizers"):
        kechat.evaluate(run, shop.valid, baseline=tiny("t5"))
    scored = figures(run, shop.valid, baseline=tiny("t5"), generate=True)
    assert list(scored["difference"]) == ["f1"] and scored["baseline"]["perplexity"] is None


def test_notes_come_from_the_runs_glossary_and_knowledge_only_when_asked(run, write):
    row = {"prompt": "What is Brelvo?", "reply": "A tea."}
    plain, known = (
        write("plain.jsonl", [row]),
        write("known.jsonl", [row | {"knowledge": "A tea."}]),
    )
    other = write("g.csv", "term,definition\nBrelvo,a loaf\n")
    default = figures(run, plain)["perplexity"]
    assert figures(run, known)["perplexity"] == default
    options = [{"gold_knowledge": True}, {"notes": False}, {"glossary": other}]
    assert len({default, *(figures(run, known, **option)["perplexity"] for option in options)}) == 4


def test_a_run_trained_without_notes_gets_none(quick, tmp_path, shop):
    kechat.train("plain-bart", quick(tmp_path / "run", max_steps=1))
    given = figures(tmp_path / "run", shop.valid, glossary=shop.glossary, gold_knowledge=True)
    assert given == figures(tmp_path / "run", shop.valid, notes=False)


def test_the_report_stands_alone_and_shows_users_text_as_text(run, tiny, write, tmp_path):
    row = {"prompt": "<script>alert(1)</script>", "reply": "ok", "entities": ["<b>Zorvia"]}
    file = write("$\\x$.jsonl", [row, row | {"reply": "fine"}])
    kechat.evaluate(run, file, baseline=tiny("bart"), report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert "&lt;script&gt;" in page and "&lt;b&gt;Zorvia" in page and "data:image/png" in page
    assert "<script" not in page and "://" not in page


def test_files_with_one_stem_are_told_apart(run, shop, write):
    other = write("valid.jsonl", [{"prompt": "Hi", "reply": "Hello"}])
    assert list(kechat.evaluate(run, [shop.valid, other])["splits"]) == [
        str(shop.valid),
        str(other),
    ]
