"""Tokens a second for one reply: kechat against `generate` at its defaults.

    python benchmarks/decode_speed.py facebook/bart-base HuggingFaceTB/SmolLM2-135M-Instruct

Each contender answers the same prompts in a process of its own, after one reply to warm up. The
time includes reading the prompt. `generate` runs as the checkpoint configures it, and also greedily
in fp32, since a checkpoint may ask for beams or another number format.
"""

import argparse
import statistics
import time

from harness import in_a_process

from kechat.cli.console import say_table

TEXTS = [
    "Tell me everything that you know about green tea, where it grows, how it is picked and dried, "
    "and why so many people all over the world like to drink it in the morning.",
    "I would like to bake a loaf of rye bread this weekend, but I have never made one before, so "
    "please explain each of the steps to me slowly and in the right order.",
    "My brother says that dark roast coffee has far more caffeine than light roast coffee, and I "
    "think that he is wrong, so please explain at length how roasting works.",
]
TOKENS = 32


def rate(write, name):
    """`write(model, prompt)` decodes up to TOKENS tokens and says how many."""
    from kechat.corpus.dialogues import Turn
    from kechat.models.loading import DialogueModel
    from kechat.models.run_folder import InputSettings

    model = DialogueModel(name, InputSettings(max_target_tokens=TOKENS))
    prompts = [model.format.prompt([Turn("user", text)]) for text in TEXTS]
    decode, rates = write(model), []
    for prompt in prompts[:1] + 2 * prompts:
        started = time.perf_counter()
        rates.append(decode(prompt) / (time.perf_counter() - started))
    return statistics.median(rates[1:])


def ours(name):
    from kechat.generation.engines import open_engine

    def write(model):
        engine = open_engine(model)

        def decode(prompt):
            ids = []
            engine.run(prompt, lambda token: ids.append(token) is None)
            return len(ids)

        return decode

    return rate(write, name)


def theirs(arguments):
    import torch
    import transformers

    name, loading, options = arguments

    def write(model):
        seq2seq = model.config.is_encoder_decoder
        kind = transformers.AutoModelForSeq2SeqLM if seq2seq else transformers.AutoModelForCausalLM
        network = kind.from_pretrained(model.folder, **loading)

        def decode(prompt):
            ids = torch.tensor([prompt.source or prompt.prefix])
            output = network.generate(ids, max_new_tokens=TOKENS, **options)
            return output.shape[1] - (1 if seq2seq else ids.shape[1])

        return decode

    return rate(write, name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    rows = []
    for name in parser.parse_args().models:
        fast = in_a_process(ours, name)
        default = in_a_process(theirs, (name, {}, {}))
        greedy = in_a_process(theirs, (name, {"dtype": "float32"}, {"num_beams": 1}))
        leads = (f"{one:.1f} ({fast / one:.1f}x)" for one in (default, greedy))
        rows.append([name, f"{fast:.1f}", *leads])
    say_table(["", "kechat", "generate", "generate, greedy fp32"], rows)


if __name__ == "__main__":
    main()
