"""How long the client keeps its user waiting.

    python benchmarks/client_speed.py [BOT] [--runs 3]

It runs `kechat chat` on the example bot in a pseudo-terminal of 120 x 36, beside 1,000 saved
chats, and resumes one of 500 turns. Each time is from sending a key to reading its result from
the terminal. The models must be cached already: run `kechat chat` once.
"""

import argparse
import atexit
import itertools
import json
import os
import pty
import select
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from dataclasses import replace

import kechat
from kechat.cli.console import say_table
from kechat.storage import bundled_folder

CHATS, TURNS, LONG_CHAT = 1000, 10, 500
ESC, CTRL_O, CTRL_Q, CTRL_T, CTRL_U, PAGE_UP = "\x1b", "\x0f", "\x11", "\x14", "\x15", "\x1b[5~"
UNSEEN_LETTERS = "αβγδεζηθικλμνξπρστφχψω"


def fill(chats, bot):
    """The example's dialogues, with an analysis of the usual size."""
    rows = (bundled_folder("data") / "dialogues.jsonl").read_text(encoding="utf-8").splitlines()
    said = [[m["content"] for m in json.loads(row)["messages"]] for row in rows]
    pairs = itertools.cycle([(texts[0], " ".join(texts[1:])) for texts in said])
    choice = kechat.Choice("a", 0.5, scores={f"label_{n}": 1 / (n + 2) for n in range(12)})
    analysis = kechat.Analysis(choice, choice, {}, []).as_json()
    reply = kechat.ChatReply(finished=True, route="generate", timings={"total": 900.0})
    chat = kechat.Chat(bot, "Tea shop")
    for length in [TURNS] * (CHATS - 1) + [LONG_CHAT]:
        turns = [
            kechat.ChatTurn(
                f"{text} #{n}#", (replace(reply, text=answer),), analysis=analysis, analysed=True
            )
            for n, (text, answer) in enumerate(itertools.islice(pairs, length))
        ]
        chats.start(chat, turns)


class Client:
    def __init__(self, *arguments):
        self.screen, inner = pty.openpty()
        self.seen = b""
        self.process = subprocess.Popen(
            [sys.executable, "-m", "kechat", "chat", *arguments],
            **dict.fromkeys(["stdin", "stdout", "stderr"], inner),
            env=os.environ | {"COLUMNS": "120", "LINES": "36"},
        )
        atexit.register(self.process.kill)

    def read(self, seconds):
        ready = select.select([self.screen], [], [], seconds)[0]
        self.seen += os.read(self.screen, 1 << 20) if ready else b""
        return bool(ready)

    def wait_for(self, text, start=0):
        while text.encode() not in self.seen[start:]:
            if not self.read(20):
                raise SystemExit(f"The client never showed {text!r}.")

    def time(self, keys, result, pause=0.3):
        time.sleep(pause)
        while self.read(0):
            pass
        start, began = len(self.seen), time.perf_counter()
        os.write(self.screen, keys.encode())
        self.wait_for(result, start)
        return time.perf_counter() - began

    def time_to_settle(self, keys):
        """Up to the last output before half a second of quiet."""
        began = time.perf_counter()
        os.write(self.screen, keys.encode())
        ended = began
        while self.read(0.5):
            ended = time.perf_counter()
        return ended - began

    def echoes(self):
        for letter in itertools.cycle(UNSEEN_LETTERS):
            yield self.time(CTRL_U + letter, letter, pause=0.15)

    def quit(self):
        began = time.perf_counter()
        os.write(self.screen, CTRL_Q.encode())
        while self.process.poll() is None:
            self.read(0.005)
        return time.perf_counter() - began


def launched(*arguments):
    began = time.perf_counter()
    client = Client(*arguments)
    client.wait_for("for a command")
    client.time("Ж", "Ж", pause=0)
    return client, time.perf_counter() - began


def measure(times, chats, bot):
    client, seconds = launched(bot)
    times["Launch, to the first frame and a typed key"].append(seconds)
    time.sleep(1)
    times["Quit while the models load"].append(client.quit())

    client, seconds = launched("--resume")
    times[f"The same, resuming {LONG_CHAT} turns"].append(seconds)
    loading = itertools.takewhile(lambda _: b" ready" not in client.seen, client.echoes())
    times["A key while the models load"] += loading
    times[f"A key, {LONG_CHAT} turns"] += itertools.islice(client.echoes(), 10)
    times["Toggle the inspector"] += map(client.time_to_settle, [CTRL_T] * 2)
    times["Scroll a page"] += map(client.time_to_settle, [PAGE_UP] * 3)
    times[f"List {CHATS:,} chats"].append(client.time(CTRL_O, "1,000 chats"))
    times["Search them"].append(client.time("#77#", "1 chat "))
    client.time(ESC, "Commands")
    client.time(CTRL_U + "Tell me all that you know about tea.", "about tea")
    times["Send a message, to its place in the chat"].append(client.time("\r", "▍"))
    times["Esc, to a stopped reply"].append(client.time(ESC, "stopped"))
    times["Quit"].append(client.quit())
    chats.remove(chats.keys(CHATS)[-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("bot", nargs="?", help="by default, the example")
    arguments, times = parser.parse_args(), defaultdict(list)
    with tempfile.TemporaryDirectory() as os.environ["KECHAT_DATA"]:
        chats, bot = kechat.Chats(), kechat.Agent(arguments.bot).source
        fill(chats, bot)
        for _ in range(arguments.runs):
            measure(times, chats, bot)
    rows = (
        [name, len(all_), f"{statistics.median(all_) * 1000:.0f}", f"{max(all_) * 1000:.0f}"]
        for name, all_ in times.items()
    )
    say_table(["", "Times", "Median, ms", "Slowest, ms"], rows)


if __name__ == "__main__":
    main()
