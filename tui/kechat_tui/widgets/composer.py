"""The box in which the user types."""

from collections.abc import Iterable
from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.widgets import TextArea

from kechat_tui.commands import completion
from kechat_tui.plain import visible

_NEW_LINE_KEYS = ("ctrl+j", "shift+enter", "alt+enter")


@dataclass(frozen=True)
class Revision:
    """Saved text that is in the box to be changed: a turn's message, or its reply."""

    key: str
    of_reply: bool


class Composer(TextArea):
    @dataclass
    class Submitted(Message):
        text: str
        revision: Revision | None

    def __init__(self) -> None:
        super().__init__(placeholder="Type a message, or / for a command")
        self.highlight_cursor_line = self.cursor_blink = False
        self._revision: Revision | None = None
        self._set_aside = ""  # the draft, during a revision
        self._sent: list[str] = []
        self._recalled = 0  # how far back in `_sent` the box is
        self._edits: dict[int, str] = {}  # what the box held at each such distance

    def remember(self, sent: Iterable[str]) -> None:
        """Set the history that Up goes through, oldest first. A repeat counts where it is last."""
        self._sent = list(dict.fromkeys(reversed(list(sent))))[::-1]
        self._recalled, self._edits = 0, {}

    def give_back(self, draft: str, revision: Revision | None = None) -> None:
        """Return text that could not be sent, and keep what has been typed since."""
        if revision:
            self.revise(revision, draft)
        else:
            self._fill(f"{draft}\n{self.text}" if self.text else draft)

    def start_with(self, text: str) -> None:
        """A draft that was in the box is one Up away."""
        self.end_revision()
        self.remember([*self._sent, *filter(None, [self.text])])
        self._fill(text)
        self.focus()

    def revise(self, revision: Revision, text: str) -> None:
        if self._revision is None:
            self._set_aside = self.text
        self._revision = revision
        self.border_title = "Correct the reply" if revision.of_reply else "Edit your message"
        self.border_subtitle = "Enter confirms · Esc cancels"
        self.add_class("revising")
        self._fill(text)
        self.focus()

    def end_revision(self) -> bool:
        """Bring the draft back. Returns whether there was a revision."""
        if self._revision is None:
            return False
        self._revision = self.border_title = self.border_subtitle = None
        self.remove_class("revising")
        self._fill(self._set_aside)
        return True

    def update_suggestion(self) -> None:
        self.suggestion = completion(self.text) if self.document.line_count == 1 else ""

    async def on_key(self, event: events.Key) -> None:
        # Textual runs a binding only when its key has bubbled up to the app. Of keys that come
        # together, as while a model loads, a Backspace would then act after the letters behind it.
        if event.key == "enter":
            self._submit()
        elif event.key in _NEW_LINE_KEYS:
            self.replace("\n", *self.selection, maintain_selection_offset=False)
        elif event.key == "tab" and self.suggestion:
            self._fill(f"{self.text}{self.suggestion} ")
        elif event.is_printable or not await self._run_own_binding(event.key):
            return
        event.stop()
        event.prevent_default()

    async def _run_own_binding(self, key: str) -> bool:
        found = self.screen.active_bindings.get(key)
        if found is None or found.node is not self:
            return False
        return await self.app.run_action(found.binding.action, self)

    def action_cursor_up(self, select: bool = False) -> None:
        at_top = self.navigator.is_first_wrapped_line(self.cursor_location)
        if select or not (at_top and self._recall(self._recalled + 1)):
            super().action_cursor_up(select)

    def action_cursor_down(self, select: bool = False) -> None:
        at_bottom = self.navigator.is_last_wrapped_line(self.cursor_location)
        if select or not (at_bottom and self._recall(self._recalled - 1)):
            super().action_cursor_down(select)

    def _recall(self, distance: int) -> bool:
        if self._revision or not 0 <= distance <= len(self._sent):
            return False
        self._edits[self._recalled] = self.text
        self._recalled = distance
        self._fill(self._edits[distance] if distance in self._edits else self._sent[-distance])
        return True

    def _submit(self) -> None:
        if not (text := self.text.strip()):
            return
        self.post_message(self.Submitted(text, self._revision))
        self.remember([*self._sent, text])
        if not self.end_revision():
            self._fill("")

    def _fill(self, text: str) -> None:
        self.load_text(visible(text))
        self.move_cursor(self.document.end)
