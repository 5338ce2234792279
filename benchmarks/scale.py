"""Time and peak memory at the usual size and at ten times it.

    python benchmarks/scale.py DATA [--only split examples glossary predict]

DATA holds wow/, glossary/ and clinc150/. Larger files are made of their rows, each copy altered.
"""

import argparse
import json
import random
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from processes import KECHAT, timed

from kechat.knowledge.renaming import invent_name

EXAMPLES = """
import sys, time
started = time.perf_counter()
from kechat.models.loading import DialogueModel
from kechat.training import batches, material, objectives, recipe_file
recipe = recipe_file.load_recipe(sys.argv[1], sys.argv[2:])
read = material.read_material(recipe)
layout = DialogueModel(recipe.model, recipe.input_settings).format
maker = objectives.ExampleMaker(recipe, layout, read)
steps = batches.Batches(recipe, read.train, maker, keep_together=False)
steps[0]
first = time.perf_counter()
[steps[step] for step in range(1, 31)]
each = (time.perf_counter() - first) / 30
print(f"the first step's at {first - started:.1f} s, then {each:.2f} s a step")
"""
GLOSSARY = """
import sys, time, kechat
from kechat.corpus.dialogues import read_dialogues
started = time.perf_counter()
glossary = kechat.Glossary.load(sys.argv[1])
glossary.openings
loaded = time.perf_counter() - started
texts = [turn.content for dialogue in read_dialogues(sys.argv[2]) for turn in dialogue.turns]
[glossary.find(text) for text in texts[:200]]
started = time.perf_counter()
[glossary.find(text) for text in texts[200:2200]]
print(f"loaded in {loaded:.1f} s, then {(time.perf_counter() - started) / 2:.2f} ms a turn")
"""


def grown(source: Path, target: Path, count: int, altered) -> Path:
    rows = [json.loads(line) for line in source.read_text(encoding="utf-8").splitlines()]
    chance = random.Random(0)
    with target.open("w", encoding="utf-8") as file:
        for number, row in enumerate(islice(cycle(rows), count)):
            print(json.dumps(row if number < len(rows) else altered(row, chance)), file=file)
    return target


def other_dialogue(row, chance):
    turns = [m | {"content": f"{m['content']} {chance.randrange(999)}"} for m in row["messages"]]
    turns[0]["content"] += f", says {invent_name(chance)}"
    return {"messages": turns}


def other_term(row, chance):
    name = invent_name(chance)
    aliases = [f"{alias} {name}" for alias in row["aliases"]]
    return row | {"term": f"{row['term']} {name}", "aliases": aliases}


def other_text(row, chance):
    return {"text": f"{row['text']} {chance.randrange(10**6)}"}


def jobs(data: Path, work: Path, times: int, only: list[str]):
    leads, wow = data / "glossary/wikipedia_leads.jsonl", data / "wow/train.jsonl"
    dialogues = grown(wow, work / "d.jsonl", 2_000 * times, other_dialogue)
    if "split" in only:
        for state in ("first", "again"):
            out = work / f"split-{times}-{state}"
            yield (
                f"split, {state}",
                [*KECHAT, "split", dialogues, "--glossary", leads, "--out", out],
            )
    for recipe in ("default", "ke-bart") if "examples" in only else ():
        changes = f"data.train={dialogues}", f"glossary={leads}"
        yield f"examples, {recipe}", [sys.executable, "-c", EXAMPLES, recipe, *changes]
    if "glossary" in only:
        terms = grown(
            data / "glossary/wikidata.jsonl", work / "g.jsonl", 15_000 * times, other_term
        )
        yield "glossary", [sys.executable, "-c", GLOSSARY, terms, wow]
    if "predict" in only:
        fit = ["--train", data / "clinc150/train_5.jsonl", "--no-tune", "--overwrite"]
        fit += ["--encoder", "sentence-transformers/all-MiniLM-L6-v2", "--out", work / "intents"]
        if not (work / "intents").exists():
            timed([*KECHAT, "classify", "fit", *fit], work / "cache")
        texts = grown(data / "clinc150/test.jsonl", work / "t.jsonl", 3_000 * times, other_text)
        yield "predict", [*KECHAT, "classify", "predict", work / "intents", texts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", default=["split", "examples", "glossary", "predict"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for times in (1, 10):
            for name, words in jobs(options.data, Path(folder), times, options.only):
                took = timed(words, Path(folder, "cache"))
                detail = took.out if "-c" in words else f"first line at {took.first_line:.1f} s"
                figures = f"{took.seconds:.1f} s", f"{took.gigabytes:.2f} GB"
                print(f"{times}x", name, *figures, detail, sep="\t", flush=True)


if __name__ == "__main__":
    main()
