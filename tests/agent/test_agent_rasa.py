import json

import kechat

NLU = """
version: "3.1"
nlu:
- intent: no
  examples: |
    - no
    - not [today](date), [Bob]{"entity": "name"}: ok?
- intent: bye
  examples:
  - text: |
      see you
  - text: No!
- intent: faq/price
  examples: |
    - how much
- intent: pay
  examples: |
    - pay it
- regex: zip
  examples: |
    - \\d{5}
"""
DOMAIN = """
intents: [no, {bye: {use_entities: []}}, faq, restart]
slots: {currency: {initial_value: $}, name: {type: text}}
responses:
  utter_no: [{text: Fine.}]
  utter_wave: [{text: Bye., buttons: [{title: x}]}]
  utter_soon: [{text: Come again.}]
  utter_faq/price: [{text: "{currency}3"}]
  utter_pay: [{text: Paid.}]
  utter_named: [{text: "Hi {name}"}]
  utter_default: [{text: What?}]
actions: [action_pay]
"""
RULES = """
rules:
- steps: [{intent: bye}, {action: utter_wave}, {action: utter_soon}]
- steps: [{intent: pay}, {action: action_pay}, {action: utter_pay}]
"""


def test_a_rasa_bot_answers_as_it_did_and_the_rest_is_listed(command, write, tmp_path):
    (tmp_path / "rasa/data").mkdir(parents=True)
    files = {"data/nlu.yml": NLU, "domain.yml": DOMAIN, "data/rules.yml": RULES, "ci.yml": "{{"}
    for name, text in files.items():
        write(f"rasa/{name}", text)
    ended = command("init", tmp_path / "bot", "--from-rasa", tmp_path / "rasa", "--json")
    agent = kechat.Agent(tmp_path / "bot")
    texts = ["not today, Bob: ok?", "see you", "how much", "pay it"]
    replies = [agent.reply(text).reply for text in texts]
    assert replies == ["Fine.", "Bye.\nCome again.", "$3", "What?"]
    assert json.loads(ended.out)["left_out"] == {
        "Examples of two intents": ["'No!' (kept under no)"],
        "Intents with no examples": ["restart"],
        "Buttons, images and conditions of": ["utter_wave"],
        "Responses fixed at their slots' initial values": ["utter_faq/price"],
        "Responses that need slots": ["utter_named"],
        "Intents that still need a route": ["pay"],
        "Responses with no intent, kept as comments": ["utter_pay"],
        "Slots": ["currency", "name"],
        "Custom actions": ["action_pay"],
        "Regexes": ["zip"],
        "Entity annotations": ["2 of them"],
    }


def test_a_folder_without_rasa_files_writes_nothing(command, tmp_path):
    ended = command("init", tmp_path / "bot", "--from-rasa", tmp_path)
    assert ended.status == 2 and "no intents with examples" in ended.err
    assert not (tmp_path / "bot").exists()
