"""What an empty chat shows."""

from collections.abc import Sequence

from textual.content import Content

from kechat_tui.plain import MUTED, one_line
from kechat_tui.widgets.text_block import TextBlock

_INTENTS_SHOWN = 8
_HINTS = {
    "Ctrl+T": "see why the bot answered as it did",
    "/define": "teach it a name",
    "/intent": "correct what it understood",
    "Ctrl+O": "resume an earlier chat",
}


class Welcome(TextBlock):
    def show(self, name: str, intents: Sequence[str], empty: bool) -> None:
        self.display = empty
        lines = [one_line(name, "bold")]
        if intents:
            more = len(intents) - _INTENTS_SHOWN
            listed = ", ".join(intents[:_INTENTS_SHOWN]) + (f" and {more} more" if more > 0 else "")
            lines.append(one_line(f"Intents: {listed}", MUTED))
        hints = [
            Content.assemble((f"{keys:<9}", "$text-primary"), (meaning, MUTED))
            for keys, meaning in _HINTS.items()
        ]
        self.put(Content("\n").join([*lines, "", *hints]))
