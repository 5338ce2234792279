"""Finding, resuming, renaming and deleting chats, also with a second client open."""

from pathlib import Path

from driving import saved
from scripted import ScriptedAgent

import kechat


async def test_a_chat_resumes_with_its_history_state_and_analysis(client, agent, chats):
    async with client() as user:
        await user.say("are you open")
    async with client() as user:
        await user.press("ctrl+o")
        await user.sees("1 chat")
        await user.press("enter", "ctrl+t")
        await user.sees("From nine to six.", "0.93")
        await user.say("thanks")
    assert (len(agent.calls[1].messages), agent.calls[1].state) == (3, {"turns": 1})
    assert [chat.length for chat in chats.find()] == [2]


async def test_the_list_searches_renames_exports_and_deletes(client, agent, chats):
    for text in ["green tea", "black tea", "coffee"]:
        saved(chats, agent, text)
    async with client() as user:
        await user.enter("/chats TEA")
        await user.sees("2 chats", "green tea")
        await user.press("down", "ctrl+r")
        await user.enter("Sencha")
        await user.sees("Sencha")
        await user.press("ctrl+s")
        await user.enter("teas.md")
        await user.sees("Wrote 2 chats")
        await user.press("up", "ctrl+d", "enter", "escape")
        assert len(chats.find()) == 3
        await user.press("ctrl+d", "y")
        await user.sees("1 chat")
        await user.enter(" nothing has this")
        await user.press("down", "pagedown", "ctrl+d")
        await user.sees("0 chats")
    assert [chat.title for chat in chats.find()] == ["coffee", "Sencha"]
    assert "# Sencha" in Path("teas.md").read_text()


async def test_deleting_the_open_chat_starts_a_new_one(client, chats):
    async with client() as user:
        await user.say("a secret")
        await user.press("ctrl+o", "ctrl+d", "y", "escape")
        await user.say("tea")
        assert "secret" not in user.screen
    assert [(chat.title, chat.length) for chat in chats.find()] == [("tea", 1)]


async def test_a_new_chat_stops_the_reply_and_leaves_the_old_chat_saved(client, agent, chats):
    middle = agent.hold("middle")
    async with client() as user:
        await user.enter("tea")
        await user.sees("About tea:")
        await user.enter("/rename First")
        await user.sees("Tea shop  First")
        await user.press("ctrl+n")
        middle.set()
        await user.say("cake")
    assert len(agent.calls[1].messages) == 1
    assert [chat.title for chat in chats.find()] == ["cake", "First"]


async def test_another_bots_chat_opens_with_that_bot_and_can_be_read_without_it(
    client, agent, chats
):
    bank, gone = ScriptedAgent("Bank"), ScriptedAgent("Gone")
    saved(chats, bank, "my card")
    saved(chats, gone, "old words")

    def open_agents(chat):
        if chat.name == "Gone":
            raise kechat.UserError("No such folder.")
        return [bank if chat.name == "Bank" else agent]

    async with client(open_agents=open_agents) as user:
        await user.press("ctrl+o", "enter")
        await user.sees("Re old words.", "No such folder.")
        await user.press("ctrl+o", "down", "enter")
        await user.say("my loan")
    assert len(bank.calls) == 1 and not agent.calls


async def test_two_clients_in_one_chat_lose_nothing(client, agent, chats):
    chat = saved(chats, agent, "one")
    async with client(chat=chat) as user:
        other = kechat.Chats()
        corrected = (kechat.ChatReply("Re one.", correction="Better."),)
        other.update(other.keys(chat.id)[0], replies=corrected)
        await user.press("ctrl+t")
        await user.sees("Topic")
        other.add(chat.id, kechat.ChatTurn("two"))
        await user.say("three")
        await user.sees("Better.", "› two", "› three")
        other.delete(chat.id)
        await user.say("four")
    assert chats.user_texts(agent.source) == ["one", "two", "three", "four"]
