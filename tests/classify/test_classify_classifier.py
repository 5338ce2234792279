"""The Python API, for every method, on tiny models."""

import json
import math
import shutil
from itertools import count, islice

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import save_file

from kechat.classify import fitted, tuning
from kechat.classify.classifier import Classifier
from kechat.classify.fitted import KINDS
from kechat.classify.given import Given
from kechat.classify.material import Material
from kechat.classify.reading import Models
from kechat.classify.report import write_report
from kechat.classify.settings import Settings
from kechat.errors import UserError

METHODS = {
    "auto": {},
    "auto-topic": {"task": "topic"},
    "tuned": {"tune": True},
    "kpt": {"method": "kpt", "templates": ["{text} It was {mask}.", "{mask} : {text}"]},
    "cosine": {"method": "ulr"},
    "l2": {"method": "ulr", "ulr": "l2", "augment": ["tea"]},
    "ulr-kpt": {"method": "ulr", "ulr": "kpt"},
    "nli": {"method": "ulr", "ulr": "nli"},
}
TEXTS = ["when do you open today", "where is the parcel", "refund", "i want the money", "hot tea"]


@pytest.fixture(scope="module", params=METHODS)
def options(request, tiny):
    return tiny | METHODS[request.param]


@pytest.fixture(scope="module")
def each(options, shop, shop_texts):
    return Classifier.fit(train=shop, unlabelled=shop_texts, **options)


@pytest.fixture(scope="module")
def bot(tiny, shop):
    return Classifier.fit(train=shop, **tiny)


def assert_same(found, expected, tolerance=1e-4):
    for one, other in zip(found, expected, strict=True):
        assert one.scores == pytest.approx(other.scores, abs=tolerance)
        assert (one.label, one.abstained) == (other.label, other.abstained)


def test_scores_are_probabilities_of_the_labels_as_spelled_best_first(each, shop):
    for answer in each.predict_many(TEXTS):
        assert answer.scores.keys() == shop.keys()
        assert sum(answer.scores.values()) == pytest.approx(1, abs=1e-5)
        assert list(answer.scores.values()) == sorted(answer.scores.values(), reverse=True)
        assert answer.label == next(iter(answer.scores))


def test_a_text_scores_the_same_alone_and_in_a_batch(each):
    assert_same(map(each.predict, TEXTS), each.predict_many(TEXTS))


def test_the_order_of_labels_examples_and_texts_changes_nothing(each, options, shop, shop_texts):
    train = {label: texts[::-1] for label, texts in reversed(shop.items())}
    other = Classifier.fit(list(train), train, shop_texts[::-1], **options)
    assert_same(other.predict_many(TEXTS), each.predict_many(TEXTS), tolerance=0)


def test_a_saved_classifier_predicts_the_same(each, tmp_path):
    each.save(tmp_path / "saved")
    loaded = Classifier.load(tmp_path / "saved")
    assert list(loaded.predict_many(TEXTS)) == list(each.predict_many(TEXTS))
    assert loaded.describe() == each.describe()
    files = {file.name for file in (tmp_path / "saved").iterdir()}
    assert files == {"classifier.json", "tensors.safetensors"}


def test_a_long_text_is_reported_as_truncated(each):
    assert [a.truncated for a in each.predict_many(["parcel " * 2000, "parcel"])] == [True, False]


@pytest.mark.parametrize(
    "train",
    [
        None,
        {"refund": ["refund the money"]},
        {"refund": ["a", "b", "c"], "OrderStatus": ["parcel"]},
    ],
)
def test_any_number_of_examples_fits(options, shop, train):
    answer = Classifier.fit(list(shop), train, **options).predict("refund")
    assert answer.scores.keys() == shop.keys()
    assert all(map(math.isfinite, answer.scores.values()))


def test_three_unlabelled_texts_change_nothing_and_the_fit_says_so(options, shop):
    plain = Classifier.fit(list(shop), **options)
    refined = Classifier.fit(list(shop), unlabelled=TEXTS[:3], **options)
    assert list(refined.predict_many(TEXTS)) == list(plain.predict_many(TEXTS))
    assert "Left the unlabelled texts out" in refined.notes[-1]


@pytest.mark.parametrize("method", ["auto", "tuned", "cosine", "l2"])
def test_examples_teach_their_labels_and_texts_refine_them(tiny, shop, shop_texts, method):
    classifier = Classifier.fit(train=shop, unlabelled=shop_texts, **tiny, **METHODS[method])
    labels = [answer.label for answer in classifier.predict_many(TEXTS[:3])]
    assert labels == ["opening_hours", "OrderStatus", "refund"]
    assert classifier.notes[-1].startswith("Refined")


def test_a_description_gives_a_meaningless_name_its_meaning(tiny):
    classifier = Classifier.fit({"x1": "football and soccer", "x2": "tea and coffee"}, **tiny)
    assert [a.label for a in classifier.predict_many(["football", "coffee"])] == ["x1", "x2"]


def test_an_augmented_category_soaks_up_texts_and_is_never_the_label(tiny):
    labels, text = ["hot coffee", "football"], "hot tea"
    assert not Classifier.fit(labels, method="ulr", **tiny).predict(text).abstained
    answer = Classifier.fit(labels, method="ulr", augment=text, **tiny).predict(text)
    assert (answer.abstained, answer.label, list(answer.scores)) == (True, "hot coffee", labels)


def test_auto_adds_kpt_for_topics_but_not_for_intents(tiny):
    def notes(task):
        return " ".join(Classifier.fit(["tea", "sports"], task=task, **tiny).notes)

    assert "KPT" in notes("topic")
    assert "KPT" not in notes("intent")


def test_auto_tunes_the_encoder_only_for_many_labels_and_unless_told_not_to(tiny, shop):
    many = {f"label {n}": [f"{word} {n}" for word in ("tea", "hot", "cold")] for n in range(20)}
    assert "tuned" in Classifier.fit(train=many, **tiny).notes[0]
    assert "frozen" in Classifier.fit(train=many, tune=False, **tiny).notes[0]
    assert "frozen" in Classifier.fit(train=shop, **tiny).notes[0]


def test_tuning_draws_a_labels_examples_together_and_spares_other_classifiers(bot, tiny, shop):
    before = list(bot.predict_many(TEXTS))
    Classifier.fit(train=shop, tune=True, **tiny).predict("tea")
    assert list(bot.predict_many(TEXTS)) == before

    models = Models(tiny["encoders"], "", "")
    material = Material.of(Given.read(None, shop, None), Settings(), models)
    frozen, tuned = (material.examples.views(each)[0] for each in (None, tuning.tune(material)))
    rows = torch.arange(len(frozen))
    losses = [tuning.contrastive_loss(each, rows, each, material.gold) for each in (frozen, tuned)]
    assert losses[1] < losses[0]


def test_the_users_own_words_and_template_are_used(tiny):
    labels = [{"label": "tea", "words": ["hot", "cold"]}, "sports"]
    template = "{text} about {mask}"
    about = Classifier.fit(
        labels, method="kpt", expand=False, templates=template, **tiny
    ).describe()
    assert about["templates"] == [template]
    assert about["labels"]["tea"]["words"] == pytest.approx(
        dict.fromkeys(["tea", "hot", "cold"], 1 / 3)
    )


def test_the_threshold_decides_abstention_and_not_the_label(tiny, shop):
    classifier = Classifier.fit(train=shop, threshold=1, **tiny)
    refused = classifier.predict("football")
    classifier.threshold = refused.in_scope
    kept = classifier.predict("football")
    assert (refused.abstained, kept.abstained, kept.label) == (True, False, refused.label)


def test_a_blank_text_is_abstained_on(bot):
    assert [answer.abstained for answer in bot.predict_many(["", " \n"])] == [True, True]


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.text(st.characters(exclude_categories=())))
def test_any_text_gets_an_answer_that_is_valid_json(bot, text):
    answer = json.loads(json.dumps(bot.predict(text).as_json(), allow_nan=False))
    assert answer["label"] in bot.labels


def test_predictions_stream_from_an_endless_source(bot):
    assert len(list(islice(bot.predict_many(f"tea {n}" for n in count()), 3))) == 3


def test_fitting_works_where_gradients_are_off_and_leaves_the_random_state_alone(tiny, shop):
    state = torch.get_rng_state()
    with torch.no_grad():
        assert "weighted" in Classifier.fit(train=shop, method="kpt", **tiny).notes[0]
    assert torch.get_rng_state().equal(state)


def test_evaluation_counts_the_best_label_and_lists_confusions(bot, tmp_path):
    rows = [
        ("when do you open", "opening_hours"),
        ("refund the money", "REFUND"),
        ("where is my parcel <script>", "refund"),
        ("track my parcel", "$<b>new$"),
    ]
    result = bot.evaluate(rows, out_of_scope=["football", ""])
    assert (result.accuracy, result.unknown_labels) == (0.5, ["$<b>new$"])
    assert result.matrix["refund"] == {"OrderStatus": 1, "refund": 1}
    assert result.confused[1].examples == ["where is my parcel <script>"]
    assert result.out_of_scope.refused == 0.5 < result.out_of_scope.auroc
    write_report(result, "shop", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page and 'alt="Confusion matrix"' in page
    assert "<script>" not in page and "<b>" not in page


def test_saving_replaces_only_a_classifier_and_only_when_asked(bot, tmp_path):
    bot.save(tmp_path)
    with pytest.raises(UserError, match="--overwrite"):
        bot.save(tmp_path)
    bot.save(tmp_path, overwrite=True)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="would delete"):
        bot.save(tmp_path, overwrite=True)
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_damaged_folder_is_named_as_such(bot, tmp_path):
    bot.save(tmp_path)
    (tmp_path / "tensors.safetensors").write_bytes(b"cut short")
    with pytest.raises(UserError, match="damaged"):
        Classifier.load(tmp_path)


def test_a_replaced_encoder_is_noticed(bot, tiny, tmp_path):
    bot.save(tmp_path / "bot")
    record = tmp_path / "bot" / "classifier.json"
    fields = json.loads(record.read_text(encoding="utf-8"))
    fields["models"]["encoders"][0] = str(shutil.copytree(tiny["encoders"][1], tmp_path / "other"))
    record.write_text(json.dumps(fields), encoding="utf-8")
    with pytest.raises(UserError, match="has changed"):
        Classifier.load(tmp_path / "bot").predict("tea")


def test_format_version_1_still_opens(tmp_path):
    """This record is frozen. A change that breaks it would break users' saved classifiers."""
    t = {"tensor": "t"}
    blend = {"centre": t, "view_weights": [0.5, 0.5]}
    stages = [
        {"kind": "similarity", **blend, "targets": t, "scale": 1.0},
        {"kind": "kernel_head", **blend, "nuisance": t, "targets": t, "support": t}
        | {"coefficients": t, "offsets": t, "scale": 1.0, "width": 1.5}
        | {"adapter": {"layers": ["a"], "down": t, "up": t}},
        {"kind": "verbalizer", "template": "{text} {mask}", "words": ["a"], "pieces": [[1]]}
        | {"owners": t, "log_prior": t, "weights": t, "average": "probability", "scale": 1.0},
        {"kind": "entailment", "hypotheses": ["a"]},
        {"kind": "centroids", "metric": "l2", "centroids": t, "scale": 1.0},
        {"kind": "clusters", **blend, "columns": t, "centroids": t}
        | {"scale": 1.0, "prior_weight": 0.4},
    ]
    record = {
        **{"kind": "classifier", "format_version": 1, "task": "intent", "method": "auto"},
        **{"notes": [], "threshold": 0.5, "example_counts": [0], "augmented": [], "probe": t},
        "labels": [{"name": "a", "description": "", "words": []}],
        "models": {"encoders": ["e"], "masked_lm": "m", "nli_model": "n"},
        "stages": stages,
        "scope": {"sharpness": 1.0, "prototypes": t, "background": 0.0, "boundaries": t}
        | {"certainty_weight": 0.15, "width": 0.03},
    }
    (tmp_path / "classifier.json").write_text(json.dumps(record))
    save_file({"t": torch.ones(1)}, tmp_path / "tensors.safetensors")
    assert [type(stage) for stage in fitted.read(tmp_path).stages] == [
        KINDS[s["kind"]] for s in stages
    ]
