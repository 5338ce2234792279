"""How often a bot gives the right fixed answer, a wrong one or none, before and after `refine`.

    python benchmarks/route_accuracy.py FOLDER

FOLDER has CLINC150 as train_5, valid, test, out_of_scope and valid_out_of_scope .jsonl. Each bot
has 15 of its intents. Its chats are those intents' validation texts, and those that fit none.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import kechat
from kechat.cli.console import say_table

BOTS, INTENTS, OUT_OF_SCOPE = 3, 15, 200


def outcomes(agent, inside, outside):
    counts = Counter()
    for row in inside:
        route = agent.route(row["text"])
        counts[
            "right" if route == row["label"] else "none" if route == "fallback" else "wrong"
        ] += 1
    counts["out of scope, answered"] = sum(agent.route(r["text"]) != "fallback" for r in outside)
    return counts + Counter(inside=len(inside), outside=len(outside))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    data = {
        file.stem: [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
        for file in parser.parse_args().folder.glob("*.jsonl")
    }
    totals = {}
    for seed in range(BOTS):
        names = random.Random(seed).sample(sorted({row["label"] for row in data["test"]}), INTENTS)
        own = {part: [r for r in rows if r.get("label") in names] for part, rows in data.items()}
        chats = [row["text"] for row in own["valid"] + data["valid_out_of_scope"]]
        for shots in (0, 5):
            intents = {
                name: [r["text"] for r in own["train_5"] if r["label"] == name][:shots]
                for name in names
            }
            routes = [{"when": {"intent": name}, "say": name} for name in names]
            with tempfile.TemporaryDirectory() as folder:
                bot = json.dumps({"intents": intents, "routes": routes})
                Path(folder, "bot.yaml").write_text(bot)
                agent = kechat.Agent(folder)
                for stage in ("", ", refined"):
                    if stage:
                        with patch.object(kechat.Chats, "user_texts", return_value=chats):
                            kechat.refine(folder)
                    found = outcomes(agent, own["test"], data["out_of_scope"][:OUT_OF_SCOPE])
                    totals.setdefault(f"{shots} examples{stage}", Counter()).update(found)
    columns = dict.fromkeys(["right", "wrong", "none"], "inside")
    columns["out of scope, answered"] = "outside"
    rows = [
        [title, *(f"{counts[key] / counts[among]:.1%}" for key, among in columns.items())]
        for title, counts in totals.items()
    ]
    say_table(["", *columns], rows)


if __name__ == "__main__":
    main()
