import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import kechat
from kechat import UserError
from kechat.agent.rules import NOT_UNDERSTOOD
from kechat.generation.generator import Generator

pytestmark = pytest.mark.usefixtures("scripted")

SHOP = """
glossary: glossary.csv
intents: [hours, price, order, deliver, book]
topics: [tea, cake]
tags: [rude, urgent]
entity_types: [drink, place]
routes:
  - {when: {intent: hours}, say: Nine to six.}
  - {when: {intent: price}, say: "{drink} is £3."}
  - when: {intent: order}
    ask: {order_number: Which order?}
    say: Order {order_number} is on its way.
  - when: {intent: deliver}
    ask: {place: Where to?}
    say: Off to {place}.
  - when: {intent: book}
    ask:
      size: {question: How big?, choices: [large, extra large]}
      email: Your email?
      who: Your name?
    say: "{size}, {email}, {who}"
  - {when: {tags: [rude, urgent]}, say: Ring us.}
  - {when: {topic: cake, tag: [rude, urgent]}, say: "Sorry about the {topic}."}
  - {when: {mention: known}, say: "{definition}"}
  - {when: {mention: place}, say: "I like {mention}."}
  - {when: {abstained: intent}, say: Pardon?}
"""
BRELVO = "Brelvo is a smoked green tea."


@pytest.mark.parametrize(
    ("text", "route", "reply"),
    [
        ("your hours? rude and urgent", "hours", "Nine to six."),
        ("the price of brelvo", "price", "Brelvo is £3."),
        ("the price of zorvia", "price", "zorvia is £3."),
        ("the price", "fallback", NOT_UNDERSTOOD),
        ("rude and urgent", "rude+urgent", "Ring us."),
        ("urgent cake", "cake+rude|urgent", "Sorry about the cake."),
        ("I have some Brelvo", "known", BRELVO),
        ("I drank Zorvia in Quarnby", "place", "I like Quarnby."),
        ("urgent", "unsure intent", "Pardon?"),
        ("🙂", "unsure intent", "Pardon?"),
    ],
)
def test_the_first_route_that_matches_answers(bot, text, route, reply):
    agent = bot(SHOP)
    response = agent.reply(text)
    assert (agent.route(text), response.route, response.reply) == (route, route, reply)


def test_a_reply_computes_only_what_its_routes_need(bot, scripted):
    agent = bot(SHOP)
    analysis = agent.reply("hours for tea in Quarnby").analysis
    assert scripted == ["intent"] and (analysis.topic, analysis.mentions) == (None, None)
    whole = json.loads(json.dumps(agent.analyse("hours for tea in Quarnby").as_json()))
    assert (whole["topic"]["label"], whole["tags"]) == ("tea", {})
    assert [(m["text"], m["type"]) for m in whole["mentions"]] == [("Quarnby", "place")]


def test_fixed_answers_load_only_their_classifier(bot, scripted, monkeypatch):
    monkeypatch.delattr(Generator, "__init__")
    agent = bot("intents: [hours, x]\ntopics: [a, b]\nroutes: [{when: {intent: hours}, say: Six}]")
    agent.load()
    assert (agent.reply("what?").reply, agent.model) == (NOT_UNDERSTOOD, None)
    assert set(scripted) == {"intent"}


@pytest.mark.parametrize(
    ("texts", "reply"),
    [
        (["order AB-4172 please"], "Order AB-4172 is on its way."),
        (["my order of 2 teas on the 3rd"], "Which order?"),
        (["order 4172 or 4173"], "Which order?"),
        (["my order", "it's #4172."], "Order 4172 is on its way."),
        (["my order", "7"], "Order 7 is on its way."),
        (["my order", "is it 4172?"], "Order 4172 is on its way."),
        (["my order", "hang on"], "Which order?"),
        (["my order", "hang on", "4172"], "Order 4172 is on its way."),
        (["my order", "hang on", "hang on"], "Pardon?"),
        (["my order", "never mind"], "Pardon?"),
        (["my order", "what are your hours in 2027?"], "Nine to six."),
        (["my order", "your hours", "4172"], "Pardon?"),
        (["my order", "what is Brelvo?"], BRELVO),
        (["deliver to Quarnby"], "Off to Quarnby."),
        (["deliver please", "Upper Slaughter"], "Off to Upper Slaughter."),
        (
            ["book extra large", "it is a.b@c.org.", "{size} [b]"],
            "extra large, a.b@c.org, {size} [b]",
        ),
        (["book for a@c.org", "Large", "your hours"], "Nine to six."),
        (["I have Brelvo", "and the price of it?"], "Brelvo is £3."),
        (["I like Quarnby", "that is so"], "Pardon?"),
    ],
)
def test_a_value_comes_from_this_turn_or_a_neighbour(bot, talk, texts, reply):
    assert talk(bot(SHOP), *texts)[-1].reply == reply


def test_an_open_question_survives_json_and_is_dropped_with_its_route(bot):
    state = json.loads(json.dumps(bot(SHOP).reply("my order").state))
    assert bot(SHOP).reply("4172", state=state).reply == "Order 4172 is on its way."
    assert bot(SHOP.replace("order_number", "id")).reply("4172", state=state).reply == "Pardon?"
    assert bot(SHOP).reply("4172", state={"question": 3}).reply == "Pardon?"


CALLS = """
intents: [order, other]
entity_types: [drink, place]
routes:
  - {when: {intent: order}, ask: {order_number: Which?}, call: look_up}
  - say: Passed on.
"""


def test_a_handler_gets_what_it_names_and_may_pass_the_turn_on(bot, talk):
    def look_up(order_number, text, analysis, place="here"):
        return None if order_number == "000" else f"{order_number} {place} {text} {analysis.tags}"

    agent = bot(CALLS, handlers={"look_up": look_up})
    assert talk(agent, "order to Quarnby", "12")[-1].reply == "12 Quarnby 12 None"
    assert agent.reply("order 000").reply == "Passed on."
    with pytest.raises(UserError, match=r"line 4: .*takes 'number'"):
        bot(CALLS, handlers={"look_up": lambda number: ""})


def test_a_failing_handler_gives_one_line_with_its_place(bot, write, command, tmp_path):
    write("shop_orders.py", "ORDERS = {'123': 'Sent.'}")
    code = "from shop_orders import *\nlook_up = lambda order_number: ORDERS[order_number]\n"
    file = write("h.py", code)
    bot(CALLS, handlers=file)
    ended = command("reply", tmp_path, "--handlers", file, stdin="order\n123\norder 999\n")
    assert (ended.status, ended.out) == (2, "Which?\nSent.\n")
    assert "h.py, line 2): KeyError" in ended.err and ended.err.count("\n") == 1


def test_the_route_command_shows_the_analysis(bot, command, tmp_path):
    bot(SHOP)
    result = json.loads(command("route", tmp_path, "urgent: price of brelvo", "--json").out)
    assert (result["route"], result["analysis"]["tags"]) == ("price", {"urgent": 1})
    assert f"mention  brelvo: drink 0.90  ({BRELVO})" in command("route", tmp_path, "brelvo?").out


def test_an_edit_takes_effect_at_the_next_turn(bot, write):
    agent = bot(SHOP)
    write("bot.yaml", SHOP.replace("Nine", "Ten"))
    assert agent.reply("hours").reply == "Ten to six."


@pytest.fixture
def talker(bot, run):
    return bot(f"""
        model: {run}
        glossary: glossary.csv
        intents: [hours, secret]
        entity_types: [drink, place]
        routes:
          - {{when: {{intent: hours}}, generate: {{notes: We open at nine.}}}}
          - {{when: {{intent: secret}}, generate: {{notes: false}}}}
    """)


@pytest.mark.parametrize(
    ("texts", "notes"),
    [
        (["I have brelvo"], [BRELVO]),
        (["I bought some zorvia"], ["zorvia is a drink."]),
        (["I met Xanthrop"], []),
        (["hours for Brelvo"], [BRELVO, "We open at nine."]),
        (["the secret of Brelvo"], []),
        (
            ["I like Brelvo", "ok", "We flew to Quarnby", "ok", "Is it far?"],
            ["Quarnby is a place."],
        ),
    ],
)
def test_a_name_gives_its_definition_or_else_its_type(talker, texts, notes):
    roles = ["user", "assistant"] * len(texts)
    response = talker.reply([{"role": r, "content": t} for r, t in zip(roles, texts, strict=False)])
    assert response.generated and response.notes == notes


def test_a_route_may_have_its_own_adapter(bot, run, quick, tmp_path):
    changes = quick(tmp_path / "lora", "llama", max_steps=1, max_target_tokens=12)
    kechat.train("ke-lora", changes)
    route = "{when: {intent: a}, generate: {adapter: lora}}"
    agent = bot(f"model: {run}\nintents: [a, b]\nroutes: [{route}]")
    own, usual = (Generator(model) for model in (tmp_path / "lora", run))
    assert agent.reply("a").reply == own.reply("a").reply != usual.reply("a").reply
    assert agent.reply("b").reply == usual.reply("b").reply
    assert agent.with_model(run).reply("a").reply == usual.reply("a").reply


def test_a_cancelled_turn_calls_no_handler_and_keeps_its_question(bot):
    agent, cancel = bot(CALLS, handlers={"look_up": lambda: 1 / 0}), threading.Event()
    state = agent.reply("order").state
    cancel.set()
    response = agent.reply("4172", state=state, cancel=cancel)
    assert response.cancelled and response.state == state


def test_threads_get_the_replies_that_they_would_alone(talker):
    texts = ["I have brelvo", "hours?", "We flew to Quarnby", "tea and cake"] * 3
    with ThreadPoolExecutor(4) as pool:
        defined = [pool.submit(talker.define, f"Term{n}", "a thing") for n in range(4)]
        replies = [response.reply for response in pool.map(talker.reply, texts)]
    assert replies == [talker.reply(text).reply for text in texts]
    assert defined[0].result().read_text().count("a thing") == 4


def test_going_straight_to_a_route_runs_no_earlier_handler(bot):
    calls = []
    text = "routes: [{call: passing}, {name: last, say: Hello}]"
    agent = bot(text, handlers={"passing": lambda text: calls.append(text)})
    assert agent.reply("first").route == agent.reply("second", route="last").route == "last"
    assert calls == ["first"]
