"""Saving, finding and exporting chats."""

import json
import sqlite3
import time
import unicodedata
from collections.abc import Iterable
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from kechat.chats.database import default_path, transaction
from kechat.chats.export import export
from kechat.chats.records import Chat, ChatReply, ChatTurn
from kechat.corpus.dialogues import MAX_MESSAGE_CHARS
from kechat.corpus.rows import clean_text
from kechat.errors import UserError

MAX_TITLE_CHARS = 80
MAX_SEARCH_WORDS = 20

_CHATS = f"""
    SELECT bot, name, glossary, compare, id,
        coalesce(title, (
            SELECT substr(text, 1, {MAX_TITLE_CHARS}) FROM turns WHERE chat = chats.id ORDER BY id
        ), ''),
        updated, (SELECT count(*) FROM turns WHERE chat = chats.id)
    FROM chats"""
_TURNS = "SELECT key, text, details FROM turns"
_HAS_WORD = """(
    instr(folded(coalesce(title, '')), ?)
    OR EXISTS (SELECT 1 FROM turns WHERE chat = chats.id AND instr(words, ?)))"""


class Chats:
    """A user's chats, in one file that only they can read. Each call is saved when it returns."""

    def __init__(self, path: str | Path | None = None) -> None:
        self.path = Path(path or default_path()).expanduser().absolute()

    def find(self, words: str = "", *, bot: str | None = None) -> list[Chat]:
        """The chats that have all the words, in any case and with any accents. Newest first."""
        needles = _folded(words).split()[:MAX_SEARCH_WORDS]
        tests = ["bot = coalesce(?, bot)", *[_HAS_WORD] * len(needles)]
        return self._select(" AND ".join(tests), bot, *(n for n in needles for _ in range(2)))

    def get(self, chat: int) -> Chat | None:
        return next(iter(self._select("id = ?", chat)), None)

    def turns(self, chat: int) -> list[ChatTurn]:
        return [_turn(*row) for row in self._read(f"{_TURNS} WHERE chat = ? ORDER BY id", chat)]

    def keys(self, chat: int) -> list[str]:
        """The `key` of each turn: a quick way to see whether another client has added any."""
        query = "SELECT key FROM turns WHERE chat = ? ORDER BY id"
        return [key for (key,) in self._read(query, chat)]

    def user_texts(self, bot: str, limit: int | None = None) -> list[str]:
        """The user's messages in a bot's chats, oldest first. `limit` keeps the latest."""
        query = """SELECT text FROM turns WHERE +chat IN (SELECT id FROM chats WHERE bot = ?)
            ORDER BY id DESC LIMIT ?"""
        return [text for (text,) in self._read(query, bot, -1 if limit is None else limit)][::-1]

    def start(self, chat: Chat, turns: Iterable[ChatTurn]) -> Chat:
        """Save a new chat. Until it is renamed, its first message is its title."""
        with transaction(self.path, write=True) as database:
            (number,) = database.execute(
                "INSERT INTO chats (bot, name, glossary, compare, updated) VALUES (?, ?, ?, ?, ?) "
                "RETURNING id",
                (chat.bot, chat.name, json.dumps(chat.glossary), chat.compare, time.time()),
            ).fetchone()
            for turn in turns:
                _insert(database, number, turn)
            return _chat(database.execute(f"{_CHATS} WHERE id = ?", (number,)).fetchone())

    def add(self, chat: int, turn: ChatTurn) -> None:
        with transaction(self.path, write=True) as database:
            touch = "UPDATE chats SET updated = ? WHERE id = ?"
            if not database.execute(touch, (time.time(), chat)).rowcount:
                raise UserError("That chat has been deleted.")
            _insert(database, chat, turn)

    def update(self, key: str, /, **changes: Any) -> None:
        """Change some fields of a turn, and leave the rest as any other client saved them."""
        with transaction(self.path, write=True) as database:
            if row := database.execute(f"{_TURNS} WHERE key = ?", (key,)).fetchone():
                query = "UPDATE turns SET text = ?, words = ?, details = ? WHERE key = ?"
                database.execute(query, _columns(replace(_turn(*row), **changes)))

    def remove(self, key: str) -> None:
        """A chat goes with its last turn."""
        with transaction(self.path, write=True) as database:
            database.execute("DELETE FROM turns WHERE key = ?", (key,))
            database.execute("DELETE FROM chats WHERE id NOT IN (SELECT chat FROM turns)")

    def rename(self, chat: int, title: str) -> None:
        """An empty title gives way to the first message."""
        title = " ".join(clean_text(title).split())[:MAX_TITLE_CHARS]
        self._write("UPDATE chats SET title = ? WHERE id = ?", title or None, chat)

    def delete(self, chat: int) -> None:
        """Its text is overwritten in the file."""
        self._write("DELETE FROM chats WHERE id = ?", chat)

    def export(self, chats: Iterable[Chat], path: str | Path) -> int:
        """Write a new `.md` file, or `.jsonl` dialogues to train on. Returns how many chats."""
        return export(((chat, self.turns(chat.id)) for chat in chats if chat.id), Path(path))

    def _select(self, condition: str, *values: object) -> list[Chat]:
        query = f"{_CHATS} WHERE {condition} ORDER BY updated DESC, id DESC"
        return [_chat(row) for row in self._read(query, *values)]

    def _read(self, query: str, *values: object) -> list[tuple]:
        if not self.path.exists():
            return []
        with transaction(self.path) as database:
            database.create_function("folded", 1, _folded, deterministic=True)
            return database.execute(query, values).fetchall()

    def _write(self, query: str, *values: object) -> None:
        with transaction(self.path, write=True) as database:
            database.execute(query, values)


def _folded(text: str) -> str:
    if text.isascii():
        return text.lower()
    letters = unicodedata.normalize("NFKD", clean_text(text).casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _insert(database: sqlite3.Connection, chat: int, turn: ChatTurn) -> None:
    query = "INSERT INTO turns (text, words, details, key, chat) VALUES (?, ?, ?, ?, ?)"
    database.execute(query, (*_columns(turn), chat))


def _columns(turn: ChatTurn) -> tuple[str, str, str, str]:
    typed = [turn.text, *(reply.correction or "" for reply in turn.replies)]
    if (longest := max(map(len, typed))) > MAX_MESSAGE_CHARS:
        raise UserError(
            f"A message can have {MAX_MESSAGE_CHARS:,} characters, and this one has {longest:,}."
        )
    details = asdict(turn)
    text, key = clean_text(details.pop("text")), details.pop("key")
    words = _folded("\n".join([text, *(reply.content for reply in turn.replies)]))
    return text, words, json.dumps(details), key


def _turn(key: str, text: str, details: str) -> ChatTurn:
    fields = json.loads(details)
    replies = tuple(ChatReply(**reply) for reply in fields.pop("replies"))
    return ChatTurn(text, replies, key=key, **fields)


def _chat(row: tuple) -> Chat:
    bot, name, glossary, compare, number, title, updated, length = row
    title = " ".join(title.split())
    return Chat(bot, name, tuple(json.loads(glossary)), compare, number, title, updated, length)
