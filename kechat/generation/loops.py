"""Ending a reply where it starts to repeat itself.

Barring repeated tokens would be simpler, but it misspells a name at its second mention.
"""

import re

LOOP_WORDS = 5
_WORD = re.compile(r"\w+(?:'\w+)?")


def loop_start(text: str) -> int | None:
    """Where the first `LOOP_WORDS` words begin that the text has said before."""
    words = list(_WORD.finditer(text))
    spelled = [word[0].lower() for word in words]
    seen = set()
    for place in range(len(words) - LOOP_WORDS + 1):
        if (run := tuple(spelled[place : place + LOOP_WORDS])) in seen:
            return words[place].start()
        seen.add(run)
    return None


def before_loop(text: str) -> str:
    return text[: loop_start(text)].rstrip()


def before_echo(text: str) -> str:
    """The text without any last words that it has said before, and which may become a loop."""
    words = list(_WORD.finditer(text))
    spelled = [word[0].lower() for word in words]
    for first in range(max(1, len(words) - LOOP_WORDS), len(words)):
        tail = spelled[first:]
        if any(spelled[place : place + len(tail)] == tail for place in range(first)):
            return text[: words[first].start()].rstrip()
    return text
