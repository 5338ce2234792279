"""The open chat, kept in step with its saved copy."""

from dataclasses import replace
from typing import Any

import kechat


class Conversation:
    def __init__(self, chats: kechat.Chats, chat: kechat.Chat) -> None:
        self._chats = chats
        self.chat = chat
        self.turns: list[kechat.ChatTurn] = [] if chat.id is None else chats.turns(chat.id)

    def index(self, key: str) -> int | None:
        backwards = range(len(self.turns) - 1, -1, -1)
        return next((index for index in backwards if self.turns[index].key == key), None)

    def turn(self, key: str) -> kechat.ChatTurn:
        if (index := self.index(key)) is None:
            raise kechat.UserError("That turn is no longer in the chat.")
        return self.turns[index]

    def before(self, key: str) -> list[kechat.ChatTurn]:
        return self.turns[: self.index(key)]

    def messages(self, key: str) -> list[dict[str, str]]:
        """The conversation up to a turn's message, without its reply."""
        said = {"role": "user", "content": self.turn(key).text}
        return [*kechat.ChatTurn.messages(self.before(key)), said]

    def add(self, turn: kechat.ChatTurn) -> None:
        """It follows any turns from another client. If that deleted the chat, it is saved anew."""
        self.read_details()
        if self.chat.id is None:
            self.chat = self._chats.start(self.chat, [*self.turns, turn])
        else:
            if self._chats.keys(self.chat.id) != [known.key for known in self.turns]:
                self.turns = self._chats.turns(self.chat.id)
            self._chats.add(self.chat.id, turn)
        self.turns.append(turn)

    def change(self, key: str, /, *, save: bool = True, **changes: Any) -> None:
        if (index := self.index(key)) is None:
            return
        if save:
            self._chats.update(key, **changes)
        self.turns[index] = replace(self.turns[index], **changes)
        if save and "text" in changes:
            self.read_details()

    def remove(self, key: str) -> None:
        self.turns = [turn for turn in self.turns if turn.key != key]
        self._chats.remove(key)
        self.read_details()

    def read_details(self) -> None:
        """Take the title from the saved chat. One that is gone loses its id."""
        if self.chat.id is not None:
            saved = self._chats.get(self.chat.id)
            self.chat = replace(
                self.chat, id=saved and saved.id, title=saved.title if saved else ""
            )
