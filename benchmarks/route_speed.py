"""Milliseconds to route a turn and to teach one, with the example bot, warm.

    python benchmarks/route_speed.py

The turns are distinct opening messages of the example's dialogues, so nothing is remembered.
"""

import statistics
import tempfile
import time
from pathlib import Path

import kechat
from kechat.cli.console import say_table
from kechat.corpus.dialogues import read_dialogues

TURNS = 60
FIXED = "routes: [{when: {intent: greeting}, say: Hello}]\n"


def timed(title, act, texts):
    times = []
    for text in texts:
        started = time.perf_counter()
        act(text)
        times.append(1000 * (time.perf_counter() - started))
    times = times[2:]
    return title, f"{statistics.median(times):.0f}", f"{statistics.quantiles(times, n=10)[-1]:.0f}"


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        kechat.init(folder)
        openings = (one.turns[0].content for one in read_dialogues(folder / "dialogues.jsonl"))
        texts = list(dict.fromkeys(openings))
        whole = (folder / "bot.yaml").read_text(encoding="utf-8")
        intents = whole[whole.index("\nintents:") : whole.index("\ntopics:")]
        (folder / "intents.yaml").write_text(f"{intents}\n{FIXED}", encoding="utf-8")
        small, example = kechat.Agent(folder / "intents.yaml"), kechat.Agent(folder)
        small.load()
        example.analyse("Is there a Zorvia shop in Paris?")
        rows = [
            timed("intents alone: reply", small.reply, texts[0::4][:TURNS]),
            timed("example bot: route", example.route, texts[1::4][:TURNS]),
            timed("all four tasks: analyse", example.analyse, texts[2::4][:TURNS]),
            timed("teach and refit", lambda text: example.teach(text, "advice"), texts[3::40]),
        ]
    say_table(["", "median", "90th percentile"], rows)


if __name__ == "__main__":
    main()
