"""The default models, end to end."""

import pytest

from kechat.classify.classifier import Classifier

pytestmark = pytest.mark.downloads

BANK = {
    "card_arrival": ["my new card has not come yet", "when will the card get here"],
    "ChangePin": ["I need a new PIN", "how do I reset my pin code"],
    "check_balance": ["how much money do I have", "what is left in my account"],
}
ASKED = {
    "still waiting for my card to be delivered": "card_arrival",
    "can I pick a different PIN?": "ChangePin",
    "show me my balance": "check_balance",
}


@pytest.mark.parametrize("method", ["auto", "ulr"])
@pytest.mark.parametrize("examples", [0, 1, 2])
def test_a_banking_bot_answers_its_own_intents_and_abstains_on_breakfast(method, examples):
    train = {label: texts[:examples] for label, texts in BANK.items()}
    bot = Classifier.fit(list(BANK), train, method=method)
    answers = list(bot.predict_many(ASKED))
    assert [(a.label, a.abstained) for a in answers] == [(x, False) for x in ASKED.values()]
    assert bot.predict("what's for breakfast").abstained


def test_a_label_without_examples_holds_its_own_beside_those_with_some():
    bot = Classifier.fit([*BANK, "report_stolen_card"], BANK)
    answer = bot.predict("someone took my card from my bag")
    assert (answer.label, answer.abstained) == ("report_stolen_card", False)


@pytest.mark.parametrize("method", ["auto", "kpt"])
def test_very_good_and_very_bad_are_told_apart(method):
    mood = Classifier.fit(["very good", "very bad"], task="sentiment", method=method)
    answers = mood.predict_many(["I loved every minute.", "Cold food and a rude waiter."])
    assert [answer.label for answer in answers] == ["very good", "very bad"]


@pytest.mark.parametrize("method", ["auto", "kpt"])
def test_topics_need_only_names_even_one_that_wordnet_lacks(method):
    topics = Classifier.fit(["football", "baking", "Minecraft"], task="topic", method=method)
    texts = {
        "The striker scored twice after half time.": "football",
        "My sourdough never rises in the oven.": "baking",
        "A creeper blew up my redstone farm.": "Minecraft",
    }
    answers = list(topics.predict_many(texts))
    assert [answer.label for answer in answers] == list(texts.values())
    for text, answer in zip(texts, answers, strict=True):
        assert topics.predict(text).scores == pytest.approx(answer.scores, abs=1e-4)


@pytest.fixture(scope="module")
def four_intents(public_rows):
    names = ["balance", "pay_bill", "transactions", "transfer"]
    rows = public_rows("clinc150/test.jsonl") + public_rows("clinc150/train_10.jsonl")
    texts = {name: [row["text"] for row in rows if row["label"] == name] for name in names}
    valid = [row for row in public_rows("clinc150/valid.jsonl") if row["label"] in names]
    return names, texts, valid


@pytest.mark.parametrize("method", ["auto", "kpt", "ulr"])
@pytest.mark.parametrize("counts", [(80, 2, 1, 1), (40, 40, 0, 40), (40, 40, 40, 40)])
def test_uneven_unlabelled_texts_do_no_harm(four_intents, method, counts):
    names, texts, valid = four_intents
    pool = [
        text
        for name, count in zip(names, counts, strict=True)
        for text in [*texts[name], *(f"hello, {text}" for text in texts[name])][:count]
    ]
    before = Classifier.fit(names, method=method).evaluate(valid).accuracy
    assert Classifier.fit(names, unlabelled=pool, method=method).evaluate(valid).accuracy >= before
