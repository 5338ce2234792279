"""The message box, the commands, and text that must stay text."""

import os
import sys

import pytest
from driving import saved
from kechat_tui.clipboard import copy_to_desktop
from kechat_tui.commands import COMMANDS, parse

import kechat


async def test_a_paste_and_ctrl_j_make_one_message_of_several_lines(client, agent):
    async with client() as user:
        await user.paste("one\r\ntwo\rthree")
        await user.press("ctrl+j", "4")
        assert not agent.calls
        await user.press("enter")
        await user.sees("so says")
    assert agent.calls[0].messages[0]["content"] == "one\ntwo\nthree\n4"


async def test_up_recalls_messages_from_earlier_chats_and_down_returns_the_draft(
    client, agent, chats
):
    saved(chats, agent, "yesterday")
    async with client() as user:
        await user.say("today")
        await user.paste("draft")
        drafts = []
        for key in ["up", "up", "up", "down", "down"]:
            await user.press(key)
            drafts.append(user.draft)
    assert drafts == ["today", "yesterday", "yesterday", "today", "draft"]


async def test_copy_takes_the_chosen_reply_and_a_drag_takes_its_text(client, agent, chats):
    async with client(chat=saved(chats, agent, "one", "two")) as user:
        await user.enter("/copy")
        assert user.app.clipboard == "Re two."
        await user.press("tab", "up", "c")
        assert user.app.clipboard == "Re one."
        await user.pilot.mouse_down("Transcript", (4, 5))
        await user.pilot.hover("Transcript", (6, 5))
        await user.pilot.mouse_up("Transcript", (6, 5))
        await user.press("ctrl+c")
        assert user.app.clipboard == "two"


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a shell script")
def test_a_copy_also_goes_to_the_desktops_own_program(tmp_path, monkeypatch):
    (tmp_path / "wl-copy").write_text(f"#!/bin/sh\ncat > '{tmp_path}/copied'\n")
    (tmp_path / "wl-copy").chmod(0o700)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("WAYLAND_DISPLAY", "test")
    copy_to_desktop("thé")
    assert (tmp_path / "copied").read_text(encoding="utf-8") == "thé"


async def test_ctrl_c_stops_then_clears_then_quits(client, agent):
    agent.hold("middle")
    async with client() as user:
        await user.enter("tea")
        await user.paste("draft")
        await user.press("ctrl+c")
        await user.sees("stopped", "draft")
        await user.press("ctrl+c")
        assert (user.draft, user.app.return_code) == ("", None)
        await user.press("ctrl+c")
        assert user.app.return_code == 0


async def test_the_palette_runs_a_command_and_tab_completes_one(client):
    async with client() as user:
        await user.press("ctrl+p")
        await user.paste("add a term")
        await user.sees("Add a term to the glossary")
        await user.stops_seeing("Ask the model")
        await user.press("enter")
        await user.until(lambda: user.draft == "/define ")
        await user.press("ctrl+u", "/", "g", "tab")
        assert user.draft == "/guess "


async def test_help_lists_every_command_at_80_by_24(client):
    async with client() as user:
        await user.press("f1")
        await user.sees("Stop the reply")
        shown = user.screen
        await user.press("end")
        await user.sees("/quit")
        assert all(c.usage in shown + user.screen for c in COMMANDS.values())
        await user.press("escape")
        await user.sees("Type a message", "Commands", "Quit")


async def test_no_command_breaks_an_empty_chat(client):
    async with client() as user:
        for name in ["retry", "edit", "copy", "correct", "intent", "guess", "keep", "export"]:
            await user.enter(f"/{name}")
            await user.sees("The chat is empty")
            assert user.draft == ""
        await user.press("ctrl+up", "pageup", "tab", "home", "down", "ctrl+t", "ctrl+n")
        await user.sees("Send a message to see")


@pytest.mark.parametrize(
    ("typed", "sent"), [("/usr/bin is full", "/usr/bin is full"), ("//copy", "/copy"), ("//", "//")]
)
def test_a_slash_can_start_a_message(typed, sent):
    assert parse(typed) == (None, sent)


def test_a_mistyped_command_suggests_the_nearest():
    with pytest.raises(kechat.UserError, match="Did you mean /define"):
        parse("/defnie Tea: a drink")


async def test_markup_and_escape_codes_show_as_text_everywhere(client, agent, chats):
    text, shown = "[/ \x1b[2J\x9b\u202e[b", "[/ ␛[2J\ufffd\ufffd[b"
    agent.name = agent.model = text
    agent.intents, agent.glossary = [text], {text: f"note {text}"}
    async with client(chat=saved(chats, agent, text), size=(120, 50)) as user:

        async def shows(*texts):
            await user.sees(*(one.format(shown) for one in texts))
            assert not {"\x1b", "\x9b", "\u202e"} & set(user.screen)

        await shows("› {}", "Re {}.", "{0}  {0}", "{} (glossary)")
        await user.press("ctrl+r")
        await shows("Again {}:", "note {}")
        await user.press("tab", "g")
        await shows("guess  {}", "{} is a hot")
        await user.press("i")
        await shows("The intent of “{}”")
        await user.press("enter")
        await shows("Learnt that as {}", "You taught: {}")
        await user.press("e")
        await shows("│ Again {}")
        await user.press("escape", "ctrl+o", "ctrl+d")
        await shows("Delete “{}”")
        await user.press("n", "ctrl+r")
        await shows("Rename", " {} ")
        await user.press("escape", "escape", "ctrl+n")
        await user.paste(text)
        await shows("│ {}", "Intents: {}")


async def test_a_terminal_of_any_size_is_survived(client, agent, chats):
    async with client(chat=saved(chats, agent, "我的绿茶 " * 30)) as user:
        await user.press("ctrl+t")
        for size in [(35, 10), (36, 10), (3, 2)]:
            await user.pilot.resize_terminal(*size)
        await user.press("ctrl+o", "pagedown", "escape")
        await user.pilot.resize_terminal(80, 24)
        await user.sees("› 我的绿茶")
