"""Text from users, files and models, made safe to draw."""

import re
from pathlib import PurePath

from textual.content import Content

# Control codes, the marks that reorder a line, and halves of a character.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_CONTROL_PICTURES = 0x2400

MUTED = "$foreground 65%"


def visible(text: str) -> str:
    """Swap each unsafe character for one that shows (␛ for Esc), so that offsets still hold."""
    return _UNSAFE.sub(
        lambda match: chr(_CONTROL_PICTURES + ord(match[0])) if match[0] < " " else "\ufffd", text
    )


def plain(text: str, style: str = "") -> Content:
    """A widget reads a `str` as markup, and never a `Content`."""
    content = Content(visible(text))
    return content.stylize(style) if style else content


def one_line(text: str, style: str = "") -> Content:
    return plain(" ".join(text.split()), style)


def model_label(model: str) -> str:
    return PurePath(model).name


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(milliseconds: float) -> str:
    return f"{milliseconds:.0f} ms" if milliseconds < 1000 else f"{milliseconds / 1000:.1f} s"
