"""The list of saved chats."""

from collections.abc import Awaitable, Callable
from datetime import datetime
from typing import ClassVar

from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.content import Content

import kechat
from kechat_tui.plain import counted, one_line
from kechat_tui.screens import filing
from kechat_tui.screens.dialogs import Confirm, Dialog
from kechat_tui.widgets.bars import StatusLine
from kechat_tui.widgets.search_list import SearchList

_KEYS = "Enter open · ^R rename · ^D delete · ^S export all listed · Esc back"
_NAME_CELLS = 14


class ChatsScreen(Dialog[kechat.Chat]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "rename", priority=True),
        Binding("ctrl+d", "delete", priority=True),
        Binding("ctrl+s", "export", priority=True),
    ]

    def __init__(self, chats: kechat.Chats, words: str = "") -> None:
        super().__init__()
        self._chats = chats
        self._shown: list[kechat.Chat] = []
        self._list = SearchList("Search titles, messages and replies", words)
        self._frame = self.frame("Chats", _KEYS)
        self._status = StatusLine()

    def compose(self) -> ComposeResult:
        with self._frame:
            yield self._list
            yield self._status

    def on_search_list_searched(self) -> None:
        self._status.say()
        self._search()

    def on_search_list_chosen(self) -> None:
        if self._list.highlighted is not None:
            self.action_answer(self._shown[self._list.highlighted])

    def action_rename(self) -> None:
        self._with_chat(lambda chat: filing.rename(self.app, self._chats, chat))

    def action_export(self) -> None:
        self._with_chat(lambda _: filing.export(self.app, self._chats, self._shown))

    def action_delete(self) -> None:
        self._with_chat(self._delete)

    async def _delete(self, chat: kechat.Chat) -> None:
        question = f"Delete “{chat.title}” ({counted(chat.length, 'turn')})? There is no undo."
        if await self.app.push_screen_wait(Confirm("Delete the chat", question)) and chat.id:
            self._chats.delete(chat.id)

    @work
    async def _with_chat(self, act: Callable[[kechat.Chat], Awaitable[str | None]]) -> None:
        if (index := self._list.highlighted) is None:
            return
        try:
            self._status.say(await act(self._shown[index]) or "")
        except kechat.UserError as error:
            self._status.say(str(error), error=True)
        self._search(index)

    def _search(self, highlighted: int = 0) -> None:
        try:
            self._shown = self._chats.find(self._list.words)
        except kechat.UserError as error:
            self._status.say(str(error), error=True)
        self._frame.border_title = counted(len(self._shown), "chat")
        self._list.show(map(_row, self._shown), highlighted)


def _row(chat: kechat.Chat) -> Content:
    name = one_line(chat.name).truncate(_NAME_CELLS, ellipsis=True, pad=True)
    details = f"{datetime.fromtimestamp(chat.updated):%Y-%m-%d %H:%M}  {name} {chat.length:>3}  "
    return Content.assemble((details, "dim"), one_line(chat.title))
