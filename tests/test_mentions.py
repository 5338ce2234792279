import nltk
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kechat import Entry, Glossary, UserError
from kechat.corpus.dialogues import Dialogue, Turn
from kechat.knowledge import wordnet
from kechat.knowledge.lexicon import lexicon
from kechat.knowledge.topics import find_topics

SHOP = Glossary(
    [
        Entry("Zorvia", "Zorvia is a smoked green tea from the hills.", aliases=("Zorv",)),
        Entry("Zorvia Gold", "a rare tea"),
        Entry("Plimberry", "a sour fruit"),
        Entry("Oat Crumbles", "small biscuits"),
        Entry("Café Ombré", "a dark coffee"),
        Entry("Sunrise", "our breakfast blend of tea"),
        Entry("EMNLP", "a yearly conference on language", "conference"),
        Entry("C++", "a programming language"),
        Entry("龙井", "a green tea"),
    ]
)
WORLD = Glossary(
    [
        Entry("Iceland", "island republic in Northern Europe", aliases=("IS",)),
        Entry("Italy", "country in Southern Europe", aliases=("IT",)),
        Entry("Hawaii", "state of the United States", aliases=("HI",)),
        Entry("Up", "2009 animated film"),
        Entry("Crash", "2004 film"),
        Entry("Queen", "British rock band"),
        Entry("apple", "fruit of the apple tree"),
        Entry("Apple Inc.", "American maker of computers and phones", aliases=("Apple",)),
        Entry("Java (programming language)", "a language for writing software and code"),
        Entry("Java", "an island of Indonesia with many volcanoes"),
    ]
)


def terms(glossary, text):
    return [mention.term for mention in glossary.find(text)]


def topic(text, glossary=None):
    return find_topics(Dialogue((Turn("user", text),)), glossary or Glossary())[0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I like zorvia, ZORVIA and Zorvia's smell", ["Zorvia"] * 3),
        ("Zorvian prezorvia", []),
        ("Is Zorvia Gold dear?", ["Zorvia Gold"]),
        ("I had Zorvia. Gold is dear.", ["Zorvia"]),
        ("two zorvs and some plimberries", ["Zorvia", "Plimberry"]),
        ("one oat crumble with a cafe ombre", ["Oat Crumbles", "Café Ombré"]),
        ("do you have sunrise in stock?", ["Sunrise"]),
        ("I write C++, not C", ["C++"]),
        ("我喜欢龙井茶", ["龙井"]),
    ],
)
def test_terms_are_found_whole_and_longest_first(text, expected):
    assert terms(SHOP, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("hi, is it in?", []),
        ("HI, IS IT IN?", []),
        ("Up we go, and mind you do not crash", []),
        ("the queen rules the hive", []),
        ("I saw Queen play live", ["Queen"]),
        ("I ate an apple", ["apple"]),
        ("Apple makes my favourite phones", ["Apple Inc."]),
        ("i think apple sells good computers", ["Apple Inc."]),
        ("I write code in Java", ["Java (programming language)"]),
        ("We climbed a volcano on Java", ["Java"]),
    ],
)
def test_everyday_words_match_only_where_the_entry_is_meant(text, expected):
    assert terms(WORLD, text) == expected


@given(st.text(max_size=40), st.text(max_size=40))
def test_a_term_is_found_at_its_place_whatever_surrounds_it(before, after):
    text = f"{before} Plimberry {after}"
    found = SHOP.find(text)
    assert len(before) + 1 in [mention.start for mention in found]
    assert all(text[m.start : m.end] == m.text for m in found)


def test_notes_come_from_the_latest_names_and_name_their_term():
    history = [
        Turn("user", text) for text in ("Sunrise?", "A plimberry?", "And zorvia, is it hot?")
    ]
    assert SHOP.notes(history) == [
        "Zorvia is a smoked green tea from the hills.",
        "Plimberry: a sour fruit",
    ]


@pytest.mark.parametrize(
    "text", ["Apple makes my favourite phones", "I bought two phones from Apple", "my apple phone"]
)
def test_apple_among_phones_is_not_a_fruit(text):
    found = topic(text)
    assert found is None or found.mentions[0].text.startswith("phone")


def test_a_word_is_not_taken_for_a_slur():
    assert "tortilla" in topic("I love to eat tacos").mentions[0].definition


def test_a_plural_in_ves_has_its_own_singular():
    assert [lexicon().base_noun(word) for word in ("caves", "knives", "wolves")] == [
        "cave",
        "knife",
        "wolf",
    ]


def test_vague_nouns_are_never_the_topic():
    assert topic("There are a lot of things that people say") is None
    assert topic("The thing is, I eat a lot of pizza").mentions[0].text == "pizza"


@pytest.mark.parametrize(
    ("other_turn", "word"),
    [
        ("The cursor on my computer screen will not move", "device"),
        ("The cat caught a rat and another small rodent", "rodent"),
    ],
)
def test_the_rest_of_the_dialogue_chooses_the_sense(other_turn, word):
    dialogue = Dialogue((Turn("user", other_turn), Turn("assistant", "Is it a mouse?")))
    assert word in find_topics(dialogue, Glossary())[1].mentions[0].definition


def test_the_glossary_outranks_wordnet():
    glossary = Glossary([Entry("espresso", "our strongest drink", "pick-me-up")])
    assert "coffee" in topic("I want an espresso").mentions[0].hypernym
    assert topic("I want an espresso", glossary).generalised() == "I want a pick-me-up"


@pytest.mark.parametrize(
    ("text", "rewritten"),
    [
        ("I sent a paper to EMNLP.", "I sent a paper to the conference."),
        ("Zorvia is nice, I love my zorvia", "The green tea is nice, I love my green tea"),
        ("Two plimberries, please", "Two fruits, please"),
        ("I ride two dirt bikes", "I ride two motorcycles"),
    ],
)
def test_the_whole_mention_gives_way_to_its_hypernym(text, rewritten):
    assert topic(text, SHOP).generalised() == rewritten


@pytest.mark.parametrize(
    ("definition", "hypernym"),
    [
        ("Quorla (or quorl) is a strong, malty black tea that wakes you.", "black tea"),
        ("a kind of bread baked in ashes", "bread"),
        ("English mystery and detective writer", "writer"),
        ("1998 American epic film", "film"),
        ("Quorlas are small biscuits with seeds.", "biscuit"),
    ],
)
def test_a_term_that_wordnet_lacks_takes_the_head_of_its_definition(definition, hypernym):
    entry = Entry("Quorla", definition)
    assert entry.category == hypernym
    assert "Quorla" not in entry.meaning


def test_with_no_wordnet_and_no_network_one_message_gives_the_command(monkeypatch):
    monkeypatch.delenv("KECHAT_WORDNET", raising=False)
    monkeypatch.setattr(wordnet, "SYSTEM_FOLDERS", ())
    monkeypatch.setattr(nltk.data, "path", [])
    monkeypatch.setattr(nltk, "download", lambda *args, **options: False)
    with pytest.raises(UserError, match=r"python -m nltk\.downloader wordnet"):
        wordnet.load_wordnet.__wrapped__()
