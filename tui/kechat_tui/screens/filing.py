"""Renaming and exporting, which both the chat and the list of chats offer."""

import asyncio
from collections.abc import Sequence
from datetime import datetime

from textual.app import App

import kechat
from kechat_tui.plain import counted
from kechat_tui.screens.dialogs import Prompt


async def rename(app: App, chats: kechat.Chats, chat: kechat.Chat, title: str = "") -> None:
    prompt = Prompt("Rename the chat", "With no title, its first message serves.", chat.title)
    answer = title or await app.push_screen_wait(prompt)
    if answer is not None and chat.id is not None:
        chats.rename(chat.id, answer)


async def export(
    app: App, chats: kechat.Chats, chosen: Sequence[kechat.Chat], file: str = ""
) -> str:
    """Returns what to tell the user."""
    hint = "A name that ends in .md gives Markdown; .jsonl gives dialogues for kechat train."
    name = f"chat-{datetime.now():%Y%m%d-%H%M%S}.md"
    prompt = Prompt(f"Export {counted(len(chosen), 'chat')}", hint, name)
    if not (answer := file or await app.push_screen_wait(prompt)):
        return ""
    written = await asyncio.to_thread(chats.export, chosen, answer)
    return f"Wrote {counted(written, 'chat')} to {answer}."
