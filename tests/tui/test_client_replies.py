"""Sending, streaming, stopping, and what happens when the bot fails."""

import pytest
from driving import saved
from scripted import ScriptedAgent

import kechat


def contents(call):
    return [message["content"] for message in call.messages]


async def test_it_takes_a_message_while_the_models_load_and_shows_their_progress(client, agent):
    loaded = agent.hold("load")
    async with client() as user:
        await user.sees("● loading", "Fitting the intents")
        await user.press("h", "i", "enter")
        await user.sees("› hi")
        loaded.set()
        await user.sees("About hi: so says", "● ready")


async def test_a_reply_streams_and_is_saved_as_it_comes(client, agent, chats):
    middle = agent.hold("middle")
    async with client() as user:
        await user.enter("tea")
        await user.sees("About tea:▍")
        assert chats.turns(1)[0].reply == kechat.ChatReply("About tea:")
        middle.set()
        await user.sees("About tea: so says owner/small.", "generate · 1.2 s")
        assert chats.turns(1)[0].reply.finished


async def test_each_turn_gets_the_history_and_the_state_of_the_last(client, agent):
    async with client() as user:
        await user.say("when do you open")
        await user.say("thanks")
    assert contents(agent.calls[1]) == ["when do you open", "From nine to six.", "thanks"]
    assert [call.state for call in agent.calls] == [{}, {"turns": 1}]


async def test_esc_stops_a_reply_without_waiting_for_the_model(client, agent, chats):
    middle = agent.hold("middle")
    async with client() as user:
        await user.enter("tea")
        await user.sees("About tea:")
        await user.press("escape")
        await user.sees("stopped")
        assert agent.calls[0].cancel.is_set()
        await user.enter("coffee")
        middle.set()
        await user.sees("About coffee: so says")
    assert chats.turns(1)[0].reply == kechat.ChatReply("About tea:")


async def test_a_message_stopped_during_loading_never_reaches_the_bot(client, agent):
    loaded = agent.hold("load")
    async with client() as user:
        await user.enter("cancel my order")
        await user.press("escape")
        loaded.set()
        await user.say("tea")
    assert [contents(call)[-1] for call in agent.calls] == ["tea"]


async def test_a_message_sent_during_a_reply_stays_in_the_box(client, agent):
    agent.hold("middle")
    async with client() as user:
        await user.enter("tea")
        await user.enter("coffee")
        await user.sees("still replying")
        assert user.draft == "coffee"


@pytest.mark.parametrize("error", [RuntimeError("out of [memory"), SystemExit("out of [memory")])
async def test_a_failure_is_shown_the_draft_comes_back_and_the_next_message_works(
    client, agent, chats, error
):
    middle, agent.failures["middle"] = agent.hold("middle"), error
    async with client() as user:
        await user.enter("tea")
        await user.paste("and cake")
        middle.set()
        await user.sees(f"{type(error).__name__}: out of [memory")
        assert (user.draft, chats.find()) == ("tea\nand cake", [])
        await user.press("enter")
        await user.sees("so says")
        assert "memory" not in user.screen


async def test_a_bot_that_failed_to_load_is_tried_again_by_the_next_message(client, agent):
    agent.failures["load"] = kechat.UserError("Check your connection.")
    async with client() as user:
        await user.sees("Check your connection.", "● failed")
        await user.enter("tea")
        await user.sees("so says", "● ready")


async def test_regenerating_samples_a_new_reply_from_the_same_state(client, agent, chats):
    async with client() as user:
        await user.say("tea")
        await user.say("cake")
        await user.press("ctrl+r")
        await user.sees("Again cake: so says")
    first, again = agent.calls[1:]
    assert (again.messages, again.state) == (first.messages, first.state)
    assert [turn.reply.text[:5] for turn in chats.turns(1)] == ["About", "Again"]


async def test_a_regeneration_that_fails_or_is_stopped_early_keeps_the_reply(client, agent, chats):
    async with client() as user:
        await user.say("tea")
        before = chats.turns(1)
        agent.failures["middle"] = RuntimeError("broken")
        await user.press("ctrl+r")
        await user.sees("broken", "About tea: so says")
        agent.hold("start")
        await user.press("ctrl+r")
        await user.stops_seeing("About tea")
        assert chats.turns(1) == before
        await user.press("escape")
        await user.sees("About tea: so says")
    assert chats.turns(1) == before


async def test_editing_replaces_the_last_turn_and_gives_the_draft_back(client, agent, chats):
    async with client() as user:
        await user.say("tee")
        await user.paste("a draft")
        await user.press("ctrl+l", "escape")
        assert user.draft == "a draft"
        await user.press("ctrl+l", "backspace", "a", "enter")
        await user.sees("About tea: so says")
        assert user.draft == "a draft"
    assert contents(agent.calls[1]) == ["tea"]
    assert [(chat.title, chat.length) for chat in chats.find()] == [("tea", 1)]


async def test_a_message_that_is_too_long_is_refused_and_kept(client, agent):
    async with client() as user:
        await user.enter(("word " * 200 + "\n") * 101)
        await user.sees("can have 100,000 characters")
        assert len(user.draft) > 100_000 and not agent.calls


async def test_two_models_answer_side_by_side_from_the_reply_that_is_kept(client, agent, chats):
    other = ScriptedAgent(model="large")
    async with client(other) as user:
        await user.say("tea")
        assert any("small." in line and "large." in line for line in user.screen.splitlines())
        await user.enter("/keep")
        await user.sees("● large", "○ small")
        await user.say("cake")
    assert agent.calls[1].messages == other.calls[1].messages
    assert contents(agent.calls[1])[1] == "About tea: so says large."
    assert chats.find()[0].compare == "large"


async def test_a_turn_that_no_model_wrote_is_answered_once(client):
    other = ScriptedAgent(model="large")
    async with client(other) as user:
        await user.say("are you open")
        await user.sees("From nine to six.")
    assert not other.calls


async def test_a_failure_of_the_second_model_keeps_the_first_reply(client, chats):
    other = ScriptedAgent(model="large")
    other.failures["start"] = RuntimeError("broken")
    async with client(other) as user:
        await user.say("tea")
        await user.sees("broken", "so says owner/small")
        assert user.draft == ""
    assert chats.turns(1)[0].reply.finished


async def test_the_view_follows_a_reply_only_from_the_bottom(client, agent, chats):
    middle = agent.hold("middle")
    async with client(chat=saved(chats, agent, *map(str, range(500)))) as user:
        await user.sees("Re 499.")
        await user.enter("tea")
        await user.sees("About tea:")
        await user.press("pageup", "pageup")
        await user.stops_seeing("About tea:")
        top = user.screen.splitlines()[1:10]
        middle.set()
        await user.replied()
        assert user.screen.splitlines()[1:10] == top
        await user.press("escape")
        await user.sees("About tea: so says")
        await user.press("tab", "home")
        await user.sees("Re 0.")


async def test_the_view_stays_at_the_bottom_as_the_box_grows_and_shrinks(client, agent, chats):
    async with client(chat=saved(chats, agent, *"abcdefgh")) as user:
        await user.paste("line\n" * 30)
        await user.stops_seeing("Re e.")
        await user.sees("Re h.")
        await user.say("end")
        await user.sees("end: so says")
