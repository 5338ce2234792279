"""The client on a real agent, with real classifiers and a real reply model."""

import re
from pathlib import Path

import pytest
from driving import running

import kechat

pytestmark = pytest.mark.downloads

BOT = """\
# This comment stays.
model: HuggingFaceTB/SmolLM2-135M-Instruct
intents:
  opening_hours:
    examples: [when do you open, are you open on Sunday, what are your hours]
  advice:
    examples: [what is Brelvo, how do I brew it, what is sencha]
routes:
  - {when: {intent: opening_hours}, say: From nine to six.}
  - {generate: {}}
"""
DOWNLOAD_SECONDS = 1800


async def test_a_real_bot_replies_learns_and_remembers(chats, write):
    file = write("bot.yaml", BOT)
    async with running(chats, kechat.Agent(file), size=(120, 50)) as user:
        await user.until(lambda: re.search("● (ready|failed)", user.screen), DOWNLOAD_SECONDS)
        assert "● ready" in user.screen, user.screen
        await user.say("what time do you open?")
        await user.sees("From nine to six.", "Route  opening_hours")
        await user.enter("/define Zorvel: Zorvel is a purple biscuit.")
        await user.say("what is zorvel?")
        await user.sees("zorvel (glossary)")
        reply = chats.turns(1)[1].reply
        assert reply.finished and reply.text and reply.notes == ["Zorvel is a purple biscuit."]
        await user.enter("/intent opening_hours")
        await user.sees("Learnt that")
        await user.press("ctrl+r")
        await user.until(lambda: user.screen.count("From nine to six.") == 2)
    assert file.read_text().startswith("# This comment stays.")
    assert kechat.Agent(file).reply("what is zorvel?").reply == "From nine to six."
    assert "purple biscuit" in Path("definitions.csv").read_text()
