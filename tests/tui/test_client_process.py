"""The client as a process in a real terminal, and the command that starts it."""

import os
import re
import select
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import kechat_tui
import pytest
from scripted import PATIENCE

import kechat

pty = pytest.importorskip("pty")

CTRL_Q = "\x11"


class Terminal:
    def __init__(self, process, screen):
        self.process, self._screen, self.output = process, screen, b""

    def type(self, keys):
        os.write(self._screen, keys.encode())

    def sees(self, text):
        for _ in range(5000):
            if text.encode() in self.output:
                return
            assert select.select([self._screen], [], [], PATIENCE)[0], self.output[-2000:]
            self.output += os.read(self._screen, 65536)
        pytest.fail(f"{text} never came: {self.output[-2000:]}")

    def quit(self):
        self.type(CTRL_Q)
        self.sees("\x1b[?1049l")  # the shell's screen is back
        return self.process.wait(PATIENCE)


@contextmanager
def in_a_terminal(*arguments):
    screen, inner = pty.openpty()
    command, size = [sys.executable, *map(str, arguments)], {"COLUMNS": "80", "LINES": "24"}
    with subprocess.Popen(
        command, stdin=inner, stdout=inner, stderr=inner, env=os.environ | size
    ) as process:
        try:
            yield Terminal(process, screen)
        finally:
            process.kill()
            os.close(screen)
            os.close(inner)


def stuck_at(step):
    return in_a_terminal(Path(__file__).with_name("scripted_client.py"), step)


def test_a_download_shows_as_progress_under_spawn_and_does_not_hold_up_quitting(chats):
    with stuck_at("load") as terminal:
        terminal.sees("model.safetensors: 25% 1/4")
        assert terminal.quit() == 0
        assert b"\x1b[31mnative" not in terminal.output


@pytest.mark.parametrize("killed", [False, True])
def test_a_reply_that_never_ends_is_saved_whether_the_client_quits_or_is_killed(chats, killed):
    with stuck_at("middle") as terminal:
        terminal.sees("for a command")
        terminal.type("tee\x7fa\r")  # keys that come together keep their order
        terminal.sees("About tea:")
        assert killed or terminal.quit() == 0
    assert [(turn.text, turn.reply.text) for turn in chats.turns(1)] == [("tea", "About tea:")]


@pytest.fixture
def bot(chats, write):
    return write("hello.yaml", "routes:\n  - {call: greet}\n")


@pytest.fixture
def handlers(write):
    return write("handlers.py", "def greet(text):\n    print('stray')\n    return text.upper()\n")


def test_the_command_chats_resumes_and_exports(bot, handlers, chats, command):
    with in_a_terminal("-m", "kechat", "chat", bot.name, "--handlers", handlers) as terminal:
        terminal.sees("for a command")
        terminal.type("good day\r")
        terminal.sees("GOOD DAY")
        terminal.sees(" ms")
        assert terminal.quit() == 0
        assert b"stray" not in terminal.output
    with in_a_terminal("-m", "kechat", "chat", "--resume", "--handlers", handlers) as terminal:
        terminal.sees("GOOD DAY")
    assert command("chat", "--export", "all.md").out == "Wrote 1 chat to all.md.\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "needs a terminal"),
        (["--resume"], "no saved chat with"),
        (["--export", "all.md"], "no saved chat with"),
        (["--compare", "owner/model"], "no reply model to compare"),
        (["--glossary", "missing.csv"], "missing.csv"),
    ],
)
def test_a_mistake_ends_the_command_with_one_line(bot, handlers, command, arguments, message):
    result = command("chat", bot, "--handlers", handlers, *arguments)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err


def test_the_client_uses_only_what_kechat_exports():
    for file in Path(kechat_tui.__file__).parent.rglob("*.py"):
        source = file.read_text(encoding="utf-8")
        assert not re.search(r"^\s*(from kechat\b|import kechat\.)", source, re.MULTILINE)
        assert set(re.findall(r"\bkechat\.(?!tcss)(\w+)", source)) <= set(kechat.__all__)
