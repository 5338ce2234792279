import subprocess
import sys

import pytest

import kechat
from kechat import UserError
from kechat.agent import schema
from kechat.storage import bundled_folder

START = "intents: [hours, refund]\ntags: [rude, urgent]\nroutes:\n"


@pytest.mark.parametrize(
    ("text", "line", "message"),
    [
        (START + "- when: {intent: huors}\n  say: x", 4, "Did you mean 'hours'"),
        (START + "- say: x\n  when:\n    topic: tea", 6, "Add it under 'topics:'"),
        (START + "- when: {intnet: hours}\n  say: x", 4, "Did you mean 'intent'"),
        (START + "- when: {intent: }\n  say: x", 4, "nothing after 'intent'"),
        (START + "- when: {intent: hours}\n  call: look", 5, "no handler 'look'"),
        (START + "- when: {intent: hours}", 4, "exactly one of"),
        (START + "- say: x\n  generate: {}", 4, "exactly one of"),
        (
            START + "- say: x\n- when: {intent: hours}\n  say: y",
            5,
            "never match: the one on line 4",
        ),
        (
            START + "- {when: {intent: hours}, say: a}\n- {when: {intent: refund}, say: b}\n"
            "- {when: {intent: [hours, refund], tag: rude}, say: c}",
            6,
            "never match",
        ),
        (
            START + "- {when: {tag: rude}, say: a}\n- {when: {tags: [rude, urgent]}, say: b}",
            5,
            "never match",
        ),
        (START + "- {when: {intent: hours, abstained: intent}, say: a}", 4, "never match"),
        (START + "- when: {intent: hours}\n  say: Hi {name}", 5, "nothing fills {name}"),
        (START + "- say: {mention}", 4, "in quotes"),
        (START + "- say: a\n  ask: {n: {question: Which?, like: digit}}", 5, "'like' should be"),
        (START + "- generate: {adapter: .}", 4, "has no adapter"),
        (START + "  say: x", 3, "should be a list"),
        ("name: x\nmodel: runs/none", 2, "does not exist"),
        ("name: x\nglossary: none.csv", 2, "does not exist"),
        ("name: x\nintent: [a, b]", 2, "Did you mean 'intents'"),
        ("intents:\n  a: {exmaples: [x]}", 2, "Did you mean 'examples'"),
        ("intents:\n  a: [Hi]\n  b:\n    - yo\n    - hi!", 5, "also an example of 'a'"),
        ("topics:\n  tea:\n  method: kpt", 3, "under 'labels:'"),
        ("topics:\n  labels: [a, b]\n  method: ktp", 3, "Did you mean 'kpt'"),
        ("topics:\n  labels: [a, b]\n  classifier: .", 2, "takes no 'labels'"),
        ("name: x\nformat_version: 2\nnew_key: 1", 2, "Upgrade"),
        ("intents:\n  a: [x\nroutes: []", 3, "not valid YAML"),
        ("name: !!python/object/apply:os.getcwd []", 1, "should be text"),
    ],
)
def test_a_mistake_is_reported_at_load_with_its_line(bot, text, line, message):
    with pytest.raises(UserError) as caught:
        bot(text)
    assert f"bot.yaml, line {line}: " in str(caught.value)
    assert message in str(caught.value) and "\n" not in str(caught.value)


def test_a_route_that_may_pass_a_turn_on_hides_no_later_one(bot):
    routes = "- call: maybe\n- say: About {mention}\n- {when: {tags: [rude, urgent]}, say: a}\n"
    bot(START + routes + "- {when: {tag: rude}, say: b}", handlers={"maybe": lambda: None})


def test_words_and_numbers_stay_as_they_were_typed(bot):
    agent = bot("""
        intents: {no: [no], 007: [1.50], train: [true], method: [null]}
        routes:
          - {when: {intent: 007}, say: 1.50}
          - {when: {intent: [no, train, method]}, say: "{{{intent}}}"}
    """)
    assert agent.intents == ["no", "007", "train", "method"]
    replies = [agent.reply(text).reply for text in ("1.50", "No!", "true", "null")]
    assert replies == ["1.50", "{no}", "{train}", "{method}"]


def test_the_labels_of_a_train_file_can_be_routed(bot, write):
    write("nlu.csv", "text;label\r\nwhen;hours\r\nmoney;refund\r\n")
    agent = bot("intents: {train: nlu.csv}\nroutes: [{when: {intent: refund}, say: Yes}]")
    assert agent.intents == ["hours", "refund"]


def test_the_source_is_the_same_from_any_folder(bot, tmp_path, monkeypatch):
    source = bot("name: Shop").source
    monkeypatch.chdir(tmp_path)
    assert kechat.Agent(".").source == kechat.Agent("bot.yaml").source == source
    assert kechat.Agent(source).name == "Shop"


def test_opening_the_example_loads_nothing_heavy():
    script = (
        "import sys, kechat; agent = kechat.Agent()\n"
        "print(agent.name, {'torch', 'transformers', 'nltk', 'numpy'} & set(sys.modules))"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert ended.stdout == "Tea shop set()\n", ended.stderr


def test_the_manual_names_every_key():
    manual = (bundled_folder("docs") / "bots.md").read_text(encoding="utf-8")
    keys = {key for part in schema.Part.__subclasses__() for key in part.model_fields}
    assert [key for key in keys if f"`{key}`" not in manual] == []
