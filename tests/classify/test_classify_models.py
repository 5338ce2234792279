"""How texts reach the models."""

import pytest
import torch
from torch import nn

from kechat.classify.cloze import MaskedLM, masked_lm
from kechat.classify.encoder import SentenceEncoder
from kechat.classify.entailment import CrossEncoder
from kechat.classify.label_words import label_words, without_shared
from kechat.classify.packed_linear import pack
from kechat.corpus.labelled import Label
from kechat.errors import UserError
from kechat.models.hardware import has_fast_bf16, has_fast_int8

TEXTS = ["where is my parcel", "i want a refund", "tea"]


@pytest.fixture
def fp32(monkeypatch):
    monkeypatch.setenv("KECHAT_CLASSIFY_PRECISION", "fp32")


def test_embeddings_are_those_of_sentence_transformers(tiny, fp32):
    from sentence_transformers import SentenceTransformer

    name = tiny["encoders"][0]
    expected = SentenceTransformer(name, device="cpu").encode(TEXTS, convert_to_tensor=True)
    torch.testing.assert_close(SentenceEncoder(name).embed(TEXTS)[0], expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", ["bert", "roberta"])
@pytest.mark.parametrize("template", ["[ Topic : {mask} ] {text}", "{text} It was {mask}."])
def test_the_mask_is_filled_as_transformers_fills_it(
    tiny_classifier_models, fp32, family, template
):
    from transformers import AutoModelForMaskedLM

    model = MaskedLM(tiny_classifier_models[family])
    tokenizer = model.tokenizer
    written = template.replace(" {mask}", tokenizer.mask_token).format(text=TEXTS[0])
    ids = tokenizer(written, return_tensors="pt").input_ids
    logits = AutoModelForMaskedLM.from_pretrained(tiny_classifier_models[family])(ids).logits
    expected = logits[ids == tokenizer.mask_token_id].log_softmax(1)[:, [7, 30]]
    torch.testing.assert_close(
        model.fill(template, TEXTS[:1], [7, 30])[0], expected, atol=1e-4, rtol=0
    )


def test_entailment_is_that_of_the_tokenizers_own_pair(tiny, fp32):
    model = CrossEncoder(tiny["nli_model"])
    pair = model.tokenizer(TEXTS[1], "this is about tea", return_tensors="pt").to(model.device)
    logits, _ = model.entail(TEXTS, ["coffee", "this is about tea"])
    assert logits[1, 1].item() == pytest.approx(model.model(**pair).logits[0, 1].item(), abs=1e-4)


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_a_long_text_is_cut_and_never_the_mask(tiny_classifier_models, family):
    model = masked_lm(tiny_classifier_models[family])
    start = "tea " * 100
    values, cut = model.fill("{text} It was {mask}.", [start, start + "hot " * 2000, "tea"], [7])
    assert cut.tolist() == [True, True, False]
    assert values[0] == values[1] != values[2]


@pytest.mark.parametrize("family", ["bert", "roberta"])
def test_control_tokens_that_a_user_types_stay_text(tiny_classifier_models, family):
    model = masked_lm(tiny_classifier_models[family])
    typed = "<mask> [MASK] </s> [SEP] {mask} {text}"
    (ids,) = model.plain([typed])
    assert not set(ids) & set(model.tokenizer.all_special_ids)
    assert model.tokenizer.decode(ids).replace(" ", "").lower() == typed.replace(" ", "").lower()
    assert model.fill("{text} It was {mask}.", [typed], [7])[0].shape == (1, 1)


def test_a_template_that_fills_the_model_is_refused(tiny):
    with pytest.raises(UserError, match="leaves no room"):
        masked_lm(tiny["masked_lm"]).template("tea " * 100 + "{text} {mask}")


def test_a_model_of_the_wrong_kind_is_refused(tiny, tmp_path):
    with pytest.raises(UserError, match="not saved as a masked language model"):
        MaskedLM(tiny["encoders"][0])
    with pytest.raises(UserError, match="no class named 'entailment'"):
        CrossEncoder(tiny["masked_lm"])
    with pytest.raises(UserError, match="could not be opened as a sentence encoder"):
        SentenceEncoder(str(tmp_path))


@pytest.mark.parametrize(("precision", "runs"), [("bf16", has_fast_bf16), ("int8", has_fast_int8)])
def test_packed_layers_are_near_the_plain_ones_and_ignore_the_rest_of_the_batch(precision, runs):
    if not runs(torch.device("cpu")):
        pytest.skip(f"this CPU has no {precision} instructions")
    torch.manual_seed(0)
    model = nn.Sequential(nn.Linear(64, 96), nn.Linear(96, 32, bias=False))
    x = torch.randn(5, 3, 64) * torch.tensor([1, 100, 1, 1, 0]).view(5, 1, 1)
    expected = model(x)
    pack(model, precision)
    assert not any(type(layer) is nn.Linear for layer in model)
    assert torch.cosine_similarity(model(x).float(), expected, dim=2).min() > 0.999
    assert model(x)[:1].equal(model(x[:1]))


def test_a_torch_without_the_private_calls_leaves_the_model_plain(monkeypatch):
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    model = nn.Sequential(nn.Linear(4, 4))
    pack(model, "bf16")
    assert type(model[0]) is nn.Linear
    assert model[0].weight.dtype == torch.float32


def test_a_word_that_two_labels_share_is_dropped_unless_the_user_gave_it():
    first, second = without_shared([["a", "mine"], ["b"]], [["both", "x"], ["both", "mine", "y"]])
    assert (first.own, first.found, second.found) == (["a", "mine"], ["x"], ["y"])


def test_label_words_come_from_wordnet_and_from_neighbours(tiny, monkeypatch):
    model, labels = masked_lm(tiny["masked_lm"]), [Label("sports"), Label("Zorvia", words=("qux",))]

    def found():
        return label_words(labels, model, sentiment=False, expand=True)

    monkeypatch.setattr("kechat.classify.label_words._NEIGHBOURS", 0)
    sports, zorvia = found()
    assert "athletics" in sports.found
    assert (zorvia.own, zorvia.found) == (["zorvia", "qux"], [])
    monkeypatch.setattr("kechat.classify.label_words._NEIGHBOURS", 3)
    assert found()[1].found
