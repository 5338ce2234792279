"""The chat: it lays out the widgets, and joins them to the session."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.screen import Screen
from textual.widgets import Footer

import kechat
from kechat_tui.answering import ComparisonFailed
from kechat_tui.bot import Bot, OpenAgents
from kechat_tui.commands import COMMANDS, parse
from kechat_tui.screens.actions import Actions
from kechat_tui.session import Session
from kechat_tui.widgets.bars import StatusLine, TitleBar
from kechat_tui.widgets.composer import Composer
from kechat_tui.widgets.inspector import Inspector
from kechat_tui.widgets.transcript import Transcript
from kechat_tui.widgets.welcome import Welcome

_COLUMNS_FOR_INSPECTOR = 100
_SECONDS_BEFORE_LOADING = 0.2


class ChatScreen(Screen[None]):
    AUTO_FOCUS = "Composer"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "escape", show=False, priority=True),
        Binding("ctrl+up,alt+up", "transcript('step(-1)')", show=False),
        Binding("ctrl+down,alt+down", "transcript('step(1)')", show=False),
        Binding("pageup", "transcript('page_up')", show=False, priority=True),
        Binding("pagedown", "transcript('page_down')", show=False, priority=True),
        *(
            Binding(command.key, f"command('{name}')", command.footer, show=bool(command.footer))
            for name, command in COMMANDS.items()
            if command.key
        ),
    ]

    class Changed(Message):
        def can_replace(self, message: Message) -> bool:
            return isinstance(message, ChatScreen.Changed)

    @dataclass
    class Progressed(Message):
        detail: str

    def __init__(
        self,
        chats: kechat.Chats,
        chat: kechat.Chat,
        open_agents: OpenAgents,
        agents: list[kechat.Agent] | None,
    ) -> None:
        super().__init__()
        bot = Bot(chat, agents, open_agents, self.report_progress)
        self.session = Session(chats, chat, bot, self.changed)

    def compose(self) -> ComposeResult:
        self.transcript, self.inspector = Transcript(), Inspector()
        self.status, self.composer = StatusLine(), Composer()
        self._actions = Actions(self)
        roomy = self.app.size.width >= _COLUMNS_FOR_INSPECTOR
        self.inspector.display = roomy and not self.session.conversation.chat.compare
        yield TitleBar()
        with Horizontal():
            with Vertical():
                yield Welcome()
                yield self.transcript
            yield self.inspector
        yield self.status
        yield self.composer
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._show()
        # Importing torch starves the first few frames, and any keys typed ahead, so those go first.
        self._attempt(self._actions.fill_history)
        start = partial(self._attempt, self.session.bot.load)
        self.call_after_refresh(self.set_timer, _SECONDS_BEFORE_LOADING, start)

    def on_unmount(self) -> None:
        self.session.close()

    def changed(self) -> None:
        self.post_message(self.Changed())

    def report_progress(self, detail: str) -> None:
        """Any thread may call this."""
        if self.is_running:
            self.post_message(self.Progressed(detail))

    def on_chat_screen_progressed(self, event: Progressed) -> None:
        self._show()
        self.status.progress(event.detail)

    def on_chat_screen_changed(self) -> None:
        self._show()

    def on_transcript_selected(self) -> None:
        self._show()

    def on_composer_submitted(self, event: Composer.Submitted) -> None:
        async def submit() -> str | None:
            if event.revision:
                return await self._actions.revise(event.revision, event.text)
            command, text = parse(event.text)
            return await (self._actions.run(command, text) if command else self._actions.send(text))

        self.status.say()
        give_back = partial(self.composer.give_back, event.text, event.revision)
        bare_command = not event.revision and event.text in (f"/{name}" for name in COMMANDS)
        self._attempt(submit, None if bare_command else give_back)

    def action_command(self, name: str) -> None:
        command = COMMANDS[name]
        self.status.say()
        if command.needs_argument:
            self.status.say(f"Type {command.usage}")
            self.composer.start_with(f"/{name} ")
        else:
            self._attempt(partial(self._actions.run, command, ""))

    async def action_transcript(self, action: str) -> None:
        if self.transcript.max_scroll_y or action.startswith("step"):
            await self.transcript.run_action(action)

    def action_escape(self) -> None:
        self.status.say()
        self._attempt(self._actions.escape)

    def interrupt(self) -> None:
        """As in a shell: stop the reply, or else clear the box, or else quit."""
        if self.session.answering or self.composer.has_class("revising"):
            self.action_escape()
        elif self.composer.text:
            self.composer.clear()
        else:
            self.action_command("quit")

    @work
    async def _attempt(
        self, act: Callable[[], Awaitable[str | None]], undo: Callable[[], None] | None = None
    ) -> None:
        """Show what an action has to say, or its error."""
        try:
            if notice := await act():
                self.status.say(notice)
        except kechat.UserError as error:
            self.status.say(str(error), error=True)
            if undo and not isinstance(error, ComparisonFailed):
                undo()
        self.changed()

    def _show(self) -> None:
        session, inspecting = self.session, self.inspector.display
        chat, turns = session.conversation.chat, session.conversation.turns
        agents = session.bot.agents
        self.query_one(TitleBar).show(chat, [a.model for a in agents if a.model], session.bot.phase)
        self.query_one(Welcome).show(chat.name, agents[0].intents if agents else [], not turns)
        answering = session.answering.key if session.answering else None
        self.transcript.show(turns, answering, marking=inspecting)
        self.status.working(session.work)
        if inspecting and not turns:
            self.inspector.show(None, "", answering=False)
        elif inspecting:
            turn = turns[self.transcript.selected]
            place = f"Turn {self.transcript.selected + 1} of {len(turns)}"
            self.inspector.show(turn, place, session.is_answering(turn))
            if session.can_analyse(turn):
                self._attempt(partial(session.analyse, turn))
