"""Each command and its Python call, cold and warm, on small and large inputs.

    python benchmarks/interfaces.py RUN [--only WORD...]

RUN is a bart-base run that takes notes. The inputs are the example's. Cold is a command with an
empty kechat cache, and warm the same again; models are already downloaded. The Python figure is a
second call in one process, so it leaves out imports and what stays loaded.
"""

import argparse
import json
import logging
import os
import shutil
import tempfile
import time
from pathlib import Path

from processes import KECHAT, timed

import kechat
from kechat.progress import log

QUESTION = "What is Brelvo?"
CACHING = ("reply", "route")  # the others keep nothing at these sizes


def prepare(run: str) -> None:
    kechat.init("shop")
    rows = Path("shop/dialogues.jsonl").read_text(encoding="utf-8").splitlines(keepends=True)
    Path("5.jsonl").write_text("".join(rows[:5]), encoding="utf-8")
    Path("40.jsonl").write_text("".join(rows[:40]), encoding="utf-8")
    texts = [turn["content"] for row in rows for turn in json.loads(row)["messages"]]
    Path("1.txt").write_text(texts[0], encoding="utf-8")
    Path("300.txt").write_text("\n".join(texts[:300]), encoding="utf-8")
    Path("labels.txt").write_text("opening_hours\norder_status\nrefund\n")
    Path("test.csv").write_text("text,label\nwhen do you close,opening_hours\npay me back,refund\n")
    Path("bot.yaml").write_text(
        f"model: {run}\nglossary: shop/glossary.csv\nintents: [opening_hours, order_status]\n"
        "routes: [{when: {intent: opening_hours}, say: Nine to six.}]"
    )
    kechat.Classifier.fit("labels.txt").save("intents")


def cases(run: str):
    """A command, with its Python call. Whatever they write goes to `out`."""
    intents, bot, bare = kechat.Classifier.load("intents"), kechat.Agent("."), kechat.Agent(run)
    recipe, quick = "shop/recipe.yaml", ["max_steps=2", "data.valid=null", "output=out"]
    long = " ".join(["I have been wondering about your teas."] * 200 + [QUESTION])
    yield ["--help"], None
    yield ["train", "default", "epoch=1"], None
    yield ["eval", run, "missing.jsonl"], None
    yield ["classify", "fit", "--labels", "labels.txt", "--task", "x", "--out", "out"], None
    yield ["init", "out"], lambda: kechat.init("out")
    for file in ("40.jsonl", "shop/dialogues.jsonl"):
        yield ["split", file, "--out", "out"], lambda file=file: kechat.split(file, "out")
    yield ["preview", recipe], lambda: kechat.preview(recipe)
    yield ["train", recipe, *quick], lambda: kechat.train(recipe, quick)
    for file in ("5.jsonl", "40.jsonl"):
        yield ["eval", run, file], lambda file=file: kechat.evaluate(run, file)
    for text in (QUESTION, long):
        yield ["reply", run, text, "--glossary", "shop/glossary.csv"], lambda t=text: bare.reply(t)
    yield ["guess", run, "I ate Zorvia", "Zorvia"], lambda: bare.guess("I ate Zorvia", "Zorvia")
    yield ["route", ".", "When do you open?"], lambda: bot.analyse("When do you open?")
    yield (
        ["classify", "fit", "--labels", "labels.txt", "--out", "out"],
        lambda: kechat.Classifier.fit("labels.txt"),
    )
    for file in ("1.txt", "300.txt"):
        yield ["classify", "predict", "intents", file], lambda f=file: list(intents.predict_many(f))
    yield ["classify", "eval", "intents", "test.csv"], lambda: intents.evaluate("test.csv")
    yield ["classify", "show", "intents"], intents.describe


def command_seconds(words: list[str], cache: Path, status: int) -> str:
    shutil.rmtree("out", ignore_errors=True)
    return f"{timed([*KECHAT, *words], cache, status).seconds:.2f}"


def call_seconds(call) -> str:
    from kechat.classify.encoder import sentence_encoder

    for _ in range(2):
        shutil.rmtree("out", ignore_errors=True)
        for name in kechat.classify.settings.Settings().encoders:
            sentence_encoder(name, None)._remembered.clear()  # or it would know these texts
        started = time.perf_counter()
        call()
    return f"{time.perf_counter() - started:.3f}"


def main() -> None:
    import ctranslate2  # noqa: F401  (before torch)

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run", type=Path)
    parser.add_argument("--only", nargs="+")
    options = parser.parse_args()
    run = str(options.run.resolve())
    log.setLevel(logging.ERROR)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ |= {"KECHAT_DATA": folder, "KECHAT_CACHE": f"{folder}/own-cache"}
        prepare(run)
        print("command", "cold, s", "warm, s", "Python, s", sep="\t")
        for words, call in cases(run):
            if options.only and not set(options.only) & set(words):
                continue
            cache = Path(folder, f"cache-{words[0]}")
            status = 0 if call or words == ["--help"] else 2
            is_cold = words[0] in CACHING and not cache.exists()
            cold = command_seconds(words, cache, status) if is_cold else ""
            warm = command_seconds(words, cache, status)
            title = " ".join("RUN" if word == run else word[:24] for word in words)
            print(title, cold, warm, call_seconds(call) if call else "", sep="\t", flush=True)


if __name__ == "__main__":
    main()
