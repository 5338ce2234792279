"""The inspector, and teaching the bot."""

import json
import re
from pathlib import Path

import pytest
from driving import saved

import kechat

WIDE = (120, 40)


async def test_the_inspector_explains_any_turn(client):
    async with client(size=WIDE) as user:
        await user.say("are you open")
        await user.say("I like Brelvo")
        await user.sees("Turn 2 of 2", "unsure", "Brelvo is a smoked tea.", "drink 0.88")
        for row in [r"tea +━+─+ 0\.81", r"urgent +━+─+ 0\.66", r"intent +31 ms"]:
            assert re.search(row, user.screen)
        await user.press("ctrl+up")
        await user.sees("Turn 1 of 2", "0.93")
        assert "smoked" not in user.screen
        await user.pilot.click("Transcript", offset=(5, 5))
        await user.sees("Turn 2 of 2")


async def test_full_analysis_runs_only_for_an_open_inspector_and_delays_no_reply(client, agent):
    analysed = agent.hold("analyse")
    async with client() as user:
        await user.say("tea")
        assert not agent.analysed
        await user.press("ctrl+t")
        await user.until(lambda: agent.analysed)
        await user.say("cake")
        await user.sees("About cake: so says")
        analysed.set()
        await user.sees("Topic")
    assert agent.analysed == ["tea", "cake"]


async def test_a_failed_analysis_is_reported_once(client, agent):
    agent.failures["analyse"] = kechat.UserError("No network.")
    async with client(size=WIDE) as user:
        await user.say("tea")
        await user.sees("No network.", "0.41")
        await user.say("cake")
        await user.sees("Topic")
    assert agent.analysed == ["tea", "cake"]


async def test_a_guess_is_made_on_request_and_opens_the_inspector(client):
    async with client() as user:
        await user.say("I like Brelvo")
        await user.enter("/guess")
        await user.sees("Brelvo is a hot", "hypernym: beverage")


async def test_the_very_next_reply_uses_a_definition(client, agent, chats):
    loaded = agent.hold("load")
    async with client() as user:
        await user.enter("/define std::map: a sorted table: keys to values")
        await user.enter("what is std::map")
        loaded.set()
        await user.sees("so says", "Defined std::map in glossary.csv.")
    assert chats.turns(1)[0].reply.notes == ["a sorted table: keys to values"]


async def test_a_definition_without_its_colon_comes_back(client):
    async with client() as user:
        await user.enter("/define Zorp a biscuit")
        await user.sees("/define TERM: TEXT")
        assert user.draft == "/define Zorp a biscuit"


async def test_a_corrected_intent_routes_the_turn_when_it_is_answered_again(client, agent, chats):
    async with client() as user:
        await user.say("till when")
        await user.enter("/intent")
        await user.sees("greet")
        await user.enter("HOURS")
        await user.sees("Learnt that as opening_hours")
        await user.press("ctrl+r")
        await user.sees("From nine to six.")
    assert agent.examples == {"till when": "opening_hours"}
    assert chats.turns(1)[0].taught == "opening_hours"


@pytest.mark.parametrize("patient", [True, False])
async def test_quitting_waits_for_a_lesson_unless_it_is_asked_twice(client, agent, chats, patient):
    taught = agent.hold("teach")
    async with client(chat=saved(chats, agent, "hello")) as user:
        await user.enter("/intent greet")
        await user.sees("Learning")
        await user.press("ctrl+q")
        await user.sees("Quitting once")
        if patient:
            taught.set()
        else:
            await user.press("ctrl+q")
        await user.until(lambda: user.app.return_code == 0)
        assert bool(agent.examples) == patient


async def test_a_corrected_reply_is_what_the_bot_and_an_export_go_by(client, agent):
    async with client() as user:
        await user.say("tea")
        await user.press("tab", "e", "ctrl+u")
        await user.enter("/ is fine here.")
        await user.sees("corrected")
        await user.press("ctrl+r")
        await user.sees("replace your correction")
        await user.press("n")
        await user.say("cake")
        await user.enter("/export out.jsonl")
        await user.sees("Wrote 1 chat to out.jsonl")
    assert agent.calls[1].messages[1]["content"] == "/ is fine here."
    assert json.loads(Path("out.jsonl").read_text())["messages"][:3] == agent.calls[1].messages
