"""Each family's real model and tokenizer classes, at a tiny random size."""

import json
import string
from collections import Counter

import torch
import transformers as tf
from tokenizers import Tokenizer, models, pre_tokenizers, trainers

from kechat.corpus.dialogues import read_dialogues
from kechat.storage import bundled_folder

CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
BART_SIZES = {
    "d_model": 32,
    "encoder_layers": 2,
    "decoder_layers": 2,
    "encoder_attention_heads": 2,
    "decoder_attention_heads": 2,
    "encoder_ffn_dim": 64,
    "decoder_ffn_dim": 64,
    "max_position_embeddings": 128,
    "init_std": 0.1,
}
LLAMA_SIZES = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 8,
    "max_position_embeddings": 512,
    "tie_word_embeddings": True,
    "initializer_range": 0.1,
}


def texts():
    dialogues = read_dialogues(bundled_folder("data") / "dialogues.jsonl")
    return [turn.content for dialogue in dialogues for turn in dialogue.turns]


def byte_pairs(specials):
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trainer = trainers.BpeTrainer(
        vocab_size=900,
        special_tokens=specials,
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts(), trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return {"vocab": model["vocab"], "merges": [tuple(pair) for pair in model["merges"]]}


def special_ids(tokenizer):
    names = ("pad_token_id", "bos_token_id", "eos_token_id")
    return {name: getattr(tokenizer, name) for name in names}


def bart(folder, kind=tf.BartConfig, **more):
    tokenizer = tf.BartTokenizer(**byte_pairs(["<s>", "<pad>", "</s>", "<unk>", "<mask>"]))
    return tokenizer, kind(vocab_size=len(tokenizer), **BART_SIZES | more)


def blenderbot(folder):
    """Like the 400M model, its tokenizer has a mask token that has no embedding."""
    pairs = byte_pairs(["<pad>", "<s>", "</s>", "<unk>"])
    tokenizer = tf.BlenderbotTokenizer(**pairs)
    assert len(tokenizer) == len(pairs["vocab"]) + 1
    config = tf.BlenderbotConfig(vocab_size=len(pairs["vocab"]), **BART_SIZES)
    return tokenizer, config


def blenderbot_small(folder):
    letters = string.ascii_lowercase + string.digits + string.punctuation
    tokens = ["__null__", "__start__", "__end__", "__unk__", "__newln__", "hi"]
    tokens += [*letters, *(f"{letter}@@" for letter in letters)]
    (folder / "vocab.json").write_text(json.dumps({token: n for n, token in enumerate(tokens)}))
    (folder / "merges.txt").write_text("#version: 0.2\nh i</w>\n")
    tokenizer = tf.BlenderbotSmallTokenizer(str(folder / "vocab.json"), str(folder / "merges.txt"))
    return tokenizer, tf.BlenderbotSmallConfig(vocab_size=len(tokens), **BART_SIZES)


def t5(folder):
    words = Counter(word for text in texts() for word in text.split() if word.isalpha())
    pieces = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), ("▁", -4.0)]
    pieces += [(f"▁{word}", -5.0) for word, _ in words.most_common(400)]
    pieces += [(letter, -8.0) for letter in string.printable.strip()]
    pieces += [("<extra_id_1>", 0.0), ("<extra_id_0>", 0.0)]
    tokenizer = tf.T5Tokenizer(vocab=pieces, extra_ids=2)
    sizes = {
        "d_model": 32,
        "d_kv": 8,
        "d_ff": 64,
        "num_layers": 2,
        "num_heads": 2,
        "feed_forward_proj": "gated-gelu",
    }
    return tokenizer, tf.T5Config(vocab_size=len(tokenizer) + 8, decoder_start_token_id=0, **sizes)


def llama(folder, kind=tf.LlamaConfig, **more):
    tokenizer = tf.GPT2Tokenizer(
        **byte_pairs(["<|endoftext|>", "<|im_start|>", "<|im_end|>"]),
        bos_token="<|im_start|>",
        eos_token="<|im_end|>",
        pad_token="<|im_end|>",
    )
    tokenizer.chat_template = CHAT_TEMPLATE
    return tokenizer, kind(vocab_size=len(tokenizer), **LLAMA_SIZES | special_ids(tokenizer) | more)


FAMILIES = {
    "bart": bart,
    "bart-no-dropout": lambda folder: bart(folder, dropout=0.0),
    "mbart": lambda folder: bart(folder, tf.MBartConfig, decoder_start_token_id=2),
    "blenderbot": blenderbot,
    "blenderbot-small": blenderbot_small,
    "t5": t5,
    "llama": llama,
    "llama-untied": lambda folder: llama(folder, tie_word_embeddings=False),
    "qwen2": lambda folder: llama(folder, tf.Qwen2Config),
    "qwen3": lambda folder: llama(folder, tf.Qwen3Config),
    "gemma2": lambda folder: llama(folder, tf.Gemma2Config, final_logit_softcapping=1.0),
}


def build(family, folder):
    folder.mkdir()
    tokenizer, config = FAMILIES[family](folder)
    torch.manual_seed(0)
    kind = tf.AutoModelForSeq2SeqLM if config.is_encoder_decoder else tf.AutoModelForCausalLM
    network = kind.from_config(config)
    if family == "blenderbot":
        network.final_logits_bias.normal_()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
