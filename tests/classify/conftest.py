"""Real architectures at a tiny random size. Their embeddings reflect shared words, and no more."""

import json
import string
from pathlib import Path

import pytest

SHOP = {
    "opening_hours": ["when do you open", "are you open on sunday", "when do you close"],
    "OrderStatus": ["where is my parcel", "has my parcel shipped", "track my parcel please"],
    "refund": ["i want a refund", "give me the money back", "refund the money"],
}
MORE_WORDS = (
    "opening hours order status very good bad great awful topic all in it was sports sport "
    "football soccer athletics business commerce trade company tea coffee hot cold this about"
)
SENTENCES = [*(text for texts in SHOP.values() for text in texts), MORE_WORDS]
SIZE = {
    "hidden_size": 48,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 64,
}


def wordpiece_tokenizer():
    from transformers import BertTokenizer

    letters = string.ascii_lowercase + string.digits + string.punctuation
    words = sorted(set(" ".join(SENTENCES).split()) | set(letters) | {f"##{c}" for c in letters})
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    return BertTokenizer(vocab={token: index for index, token in enumerate(tokens)})


def byte_level_tokenizer():
    from tokenizers import ByteLevelBPETokenizer
    from transformers import RobertaTokenizer

    trained = ByteLevelBPETokenizer()
    special = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
    texts = [f" {sentence}" for sentence in SENTENCES]
    trained.train_from_iterator(texts, min_frequency=1, special_tokens=special, show_progress=False)
    model = json.loads(trained.to_str())["model"]
    return RobertaTokenizer(vocab=model["vocab"], merges=[tuple(pair) for pair in model["merges"]])


@pytest.fixture(scope="session")
def tiny_classifier_models(tmp_path_factory):
    import torch
    import transformers as hf

    root = tmp_path_factory.mktemp("classifier_models")
    pieces, bytes_ = wordpiece_tokenizer(), byte_level_tokenizer()
    bert = {"vocab_size": len(pieces), "max_position_embeddings": 64, **SIZE}
    roberta = {"vocab_size": len(bytes_), "max_position_embeddings": 66, **SIZE}
    nli = {0: "contradiction", 1: "entailment", 2: "neutral"}
    builds = {
        "encoder": (hf.BertModel, hf.BertConfig(**bert), pieces),
        "second_encoder": (hf.BertModel, hf.BertConfig(**bert), pieces),
        "bert": (hf.BertForMaskedLM, hf.BertConfig(**bert, initializer_range=0.2), pieces),
        "roberta": (
            hf.RobertaForMaskedLM,
            hf.RobertaConfig(**roberta, initializer_range=0.2),
            bytes_,
        ),
        "nli": (
            hf.BertForSequenceClassification,
            hf.BertConfig(**bert, id2label=nli, initializer_range=0.2),
            pieces,
        ),
    }
    for seed, (name, (kind, config, tokenizer)) in enumerate(builds.items()):
        torch.manual_seed(seed)
        model = kind(config)
        if kind is hf.BertModel:
            model.embeddings.word_embeddings.weight.data *= 10  # words outweigh positions
        model.save_pretrained(root / name)
        tokenizer.save_pretrained(root / name)
    return {name: str(root / name) for name in builds}


@pytest.fixture(scope="session")
def tiny(tiny_classifier_models):
    """Settings that name the tiny models."""
    folders = tiny_classifier_models
    return {
        "encoders": [folders["encoder"], folders["second_encoder"]],
        "masked_lm": folders["roberta"],
        "nli_model": folders["nli"],
    }


@pytest.fixture(scope="session")
def shop():
    return SHOP


@pytest.fixture(scope="session")
def shop_texts():
    """Sixty distinct unlabelled texts, twenty for each of the shop's labels."""
    return [f"{texts[n % 3]} {n}" for texts in SHOP.values() for n in range(20)]


@pytest.fixture(scope="session")
def public_rows():
    folder = Path(__file__).parents[3] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not beside this checkout")

    def rows(name):
        return [json.loads(line) for line in (folder / name).read_text("utf-8").splitlines()]

    return rows
