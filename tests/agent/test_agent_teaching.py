import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import kechat
from kechat import UserError
from kechat.agent.bot import open_bot
from kechat.agent.teaching import teach
from kechat.storage import bundled_folder

pytestmark = pytest.mark.usefixtures("scripted")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "# top\nintents:\n    a:\n        examples:\n        -   x  # why\n\n"
            "    # next\n    b: [y]\n",
            "# top\nintents:\n    a:\n        examples:\n        -   x  # why\n        - new\n\n"
            "    # next\n    b: [y]\n",
        ),
        ("intents: {a: {examples: ['x']}}", "intents: {a: {examples: ['x', new]}}"),
        ("intents:\n  a: []\n  b: [y, New!, z]\n", "intents:\n  a: [new]\n  b: [y, z]\n"),
        (
            "intents:\n  b:\n  - new\n  a:  # later\n",
            "intents:\n  b:\n  a: {examples: [new]}  # later\n",
        ),
        ("intents: [b, a]  # two\n", "intents: [b, {a: {examples: [new]}}]  # two\n"),
        ("intents:\n  a: asks it\n", "intents:\n  a: {description: asks it, examples: [new]}\n"),
        (
            "intents:\n  a:\n    description: >\n      long\n\nname: x\n",
            "intents:\n  a:\n    description: >\n      long\n    examples: [new]\n\nname: x\n",
        ),
        ("intents:\n  a: {examples: x}\n", "intents:\n  a: {examples: [x, new]}\n"),
        (
            "\ufeffintents:\r\n  labels:\r\n    b:\r\n      - y\r\n      - new\r\n"
            "  method: kpt\r\n",
            "\ufeffintents:\r\n  labels:\r\n    b:\r\n      - y\r\n    a: {examples: [new]}\r\n"
            "  method: kpt\r\n",
        ),
        ("name: é\n", "name: é\nintents:\n  a: {examples: [new]}\n"),
        ("intents:\nname: x\n", "intents: {a: {examples: [new]}}\nname: x\n"),
        ("intents: {A: [new]}", "intents: {A: [new]}"),
    ],
)
def test_teaching_changes_nothing_but_the_example(write, before, after):
    file = write("bot.yaml", before)
    file.chmod(0o640)
    kechat.Agent(file).teach("new", "a")
    assert file.read_bytes().decode() == after
    assert file.stat().st_mode & 0o777 == 0o640


@given(st.text(min_size=1, max_size=20) | st.sampled_from(["a: b", "what?", "- x", "null", "a #b"]))
def test_any_text_can_be_taught(text):
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "bot.yaml")).write_text("intents:\n  a: [hello]\n  b:\n    - bye\n")
        for intent in "ab" if text.strip().strip("\ufeff\u200b").strip() else "":
            teach(open_bot(file, {}), text, intent)
            assert len(open_bot(file, {}).tasks["intent"].spec.labels[intent].examples) == 2


def test_a_list_that_two_keys_share_is_not_edited(write):
    text = "intents:\n  a: {examples: &same [x]}\n  b: {words: *same}\n"
    file = write("bot.yaml", text)
    with pytest.raises(UserError, match="Add it by hand"):
        kechat.Agent(file).teach("new", "a")
    assert file.read_text() == text


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "g.csv",
            "\ufeffOur teas\r\nDefinition;Term ;hypernym;aliases\r\n"
            '"a\r\ntea";brelvo;tea;Brel\r\nx;Y',
            "\ufeffOur teas\r\nDefinition;Term ;hypernym;aliases\r\n"
            "a coffee;brelvo;;Brel\r\nx;Y\r\n"
            '"a soup; ""hot""";Zorvia;;\r\n',
        ),
        (
            "g.jsonl",
            '{"Name": "Brelvo", "meaning": "a tea", "id": 7}\n\n{"term":"Y","definition":"x"}\n',
            '{"Name": "Brelvo", "meaning": "a coffee", "id": 7}\n\n{"term":"Y","definition":"x"}\n'
            '{"term": "Zorvia", "definition": "a soup; \\"hot\\""}\n',
        ),
        ("g.json", '[{"term": "Brelvo", "definition": "a tea", "aliases": ["Brel"]}]', None),
    ],
)
def test_a_definition_is_used_at_once_and_the_file_keeps_its_form(bot, write, name, before, after):
    file = write(name, before)
    text = f"glossary: {name}\nroutes: [{{say: '{{definition}}'}}]"
    agent = bot(text)
    assert "tea" in agent.reply("I like Brelvo").reply
    agent.define("Brelvo", "a coffee")
    agent.define("Zorvia", 'a soup; "hot"')
    for one in (agent, bot(text)):
        assert one.reply("I like Brelvo").reply.endswith(": a coffee")
        assert one.reply("I like zorvia").reply == 'Zorvia: a soup; "hot"'
    assert file.read_bytes().decode() == (after or before)


def test_a_glossary_may_start_empty(bot, write):
    write("glossary.csv", "term,definition")
    agent = bot("glossary: glossary.csv\nroutes: [{say: '{definition}'}]")
    assert agent.reply("Zorvia").route == "fallback"
    assert agent.define("Zorvia", "a soup").read_text() == "term,definition\nZorvia,a soup\n"


def test_a_bare_model_keeps_definitions_outside_its_folder(run):
    before = {file: file.read_bytes() for file in run.iterdir() if file.is_file()}
    kechat.Agent(run).define("Zorvia", "Zorvia is a soup.")
    notes = kechat.Agent(run).reply("Zorvia or Brelvo?").notes
    assert notes[0] == "Zorvia is a soup." and notes[1].startswith("Brelvo is")
    assert before == {file: file.read_bytes() for file in run.iterdir() if file.is_file()}
    with pytest.raises(UserError, match="has no intents"):
        kechat.Agent(run).teach("hi", "greeting")


def test_the_example_is_taught_in_the_users_own_copy():
    before = {file: file.read_bytes() for file in bundled_folder("data").iterdir()}
    kechat.Agent().teach("is there parking", "parking")
    assert "Zorvia" in kechat.Agent().define("Zorvia", "a soup").read_text()
    assert "parking" in kechat.Agent().intents
    assert before == {file: file.read_bytes() for file in bundled_folder("data").iterdir()}
