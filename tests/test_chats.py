"""Saved chats: the file, finding them, and exporting them."""

import html
import re
import sqlite3
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kechat import Chat, ChatReply, Chats, ChatTurn, UserError
from kechat.chats.export import _literal
from kechat.corpus.dialogues import read_dialogues

SHOP = Chat("shop/bot.yaml", "Shop")


@pytest.fixture
def chats(tmp_path):
    return Chats(tmp_path / "data" / "chats.sqlite3")


def turn(text, reply="Yes.", **more):
    return ChatTurn(text, (ChatReply(reply, **{"finished": True} | more),))


def test_a_chat_comes_back_as_it_was_saved(chats):
    replies = (ChatReply("a", "b", True, "m", "r", ["note"], {"total": 1.5}, True), ChatReply("c"))
    first = ChatTurn("Thé?\n'); DROP TABLE turns; --", replies, 1, {"asked": 1}, {"tags": {}})
    chat = chats.start(Chat("bot", "Bot", ("terms.csv",), "other"), [first])
    assert Chats(chats.path).turns(chat.id) == [first]
    assert chats.find() == [chat]
    assert (chat.glossary, chat.compare) == (("terms.csv",), "other")
    assert chat.title == "Thé? '); DROP TABLE turns; --"


def test_reading_creates_no_file_and_kechat_data_says_where_it_goes(tmp_path, monkeypatch):
    monkeypatch.setenv("KECHAT_DATA", str(tmp_path))
    assert (Chats().find(), Chats().user_texts("bot"), list(tmp_path.iterdir())) == ([], [], [])
    Chats().start(SHOP, [turn("hi")])
    assert [path.name for path in tmp_path.iterdir()] == ["chats.sqlite3"]


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_only_the_owner_can_read_the_file_even_if_it_was_copied_in(chats):
    chats.start(SHOP, [turn("hi")])
    assert chats.path.stat().st_mode & 0o777 == 0o600
    chats.path.chmod(0o644)
    chats.find()
    assert chats.path.stat().st_mode & 0o777 == 0o600


def test_a_deleted_chat_leaves_no_text_and_its_id_is_not_used_again(chats):
    chat = chats.start(SHOP, [said := turn("my passphrase " * 500)])
    chats.delete(chat.id)
    chats.update(said.key, analysed=True)
    assert b"passphrase" not in chats.path.read_bytes()
    assert chats.start(SHOP, [turn("hi")]).id != chat.id
    with pytest.raises(UserError, match="deleted"):
        chats.add(chat.id, turn("more"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("PRAGMA user_version = 2", "format version 2, and this kechat reads up to 1"),
        ("PRAGMA application_id = 7", "kechat did not write it"),
        (None, "is damaged"),
    ],
)
def test_a_newer_foreign_or_damaged_file_is_refused_and_left_alone(chats, change, message):
    chats.start(SHOP, [turn("hi")])
    if change:
        with closing(sqlite3.connect(chats.path)) as database:
            database.execute(change)
    else:
        chats.path.write_text("not a database " * 100)
    before = chats.path.read_bytes()
    with pytest.raises(UserError, match=message):
        chats.start(SHOP, [turn("hi")])
    assert chats.path.read_bytes() == before


def test_a_folder_that_cannot_be_made_is_named(write):
    with pytest.raises(UserError, match=r"Could not use the saved chats in .*taken"):
        Chats(write("taken", "") / "chats.sqlite3").start(SHOP, [turn("hi")])


def test_clients_that_start_together_all_save(chats):
    def talk(name):
        own = Chats(chats.path)
        chat = own.start(SHOP, [turn(f"{name} 0")])
        for number in range(1, 5):
            own.add(chat.id, turn(f"{name} {number}"))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(talk, "abcd"))
    assert [chat.length for chat in chats.find()] == [5] * 4


@pytest.mark.parametrize(
    ("words", "titles"),
    [
        ("CREME straße", ["Crème brûlée?"]),
        ("%", ["Offers"]),
        ("offers 50", ["Offers"]),
        ("绿茶", ["Offers"]),
        ("_", []),
        ("' OR 1=1 --", []),
        ("", ["Offers", "Crème brûlée?"]),
    ],
)
def test_a_search_wants_every_word_and_takes_each_literally(chats, words, titles):
    chats.start(SHOP, [turn("Crème brûlée?"), turn("Where?", "In the STRASSE.")])
    chats.rename(chats.start(SHOP, [turn("50% off 我的绿茶吗")]).id, " Offers\n")
    assert [chat.title for chat in chats.find(words)] == titles


def test_user_texts_are_one_bots_in_order(chats):
    chat = chats.start(SHOP, [turn("one")])
    chats.start(Chat("bank", "Bank"), [turn("other")])
    chats.add(chat.id, turn("two \ud83d"))
    assert chats.user_texts(SHOP.bot) == ["one", "two \ufffd"]
    assert chats.user_texts(SHOP.bot, limit=1) == ["two \ufffd"]
    assert [chat.name for chat in chats.find()] == ["Shop", "Bank"]


def test_dialogues_have_corrections_and_kept_replies_and_no_stopped_ones(chats, tmp_path):
    compared = (ChatReply("Left.", finished=True), ChatReply("Right.", finished=True))
    turns = [
        turn("a", "Wrong.", correction="Mended."),
        turn("b", "Half a", finished=False),
        ChatTurn("c", compared, kept=1),
        turn("d", "Half a", finished=False),
    ]
    both = [chats.start(SHOP, turns), chats.start(SHOP, [ChatTurn("unanswered")])]
    assert chats.export(both, tmp_path / "out.jsonl") == 1
    (dialogue,) = read_dialogues(tmp_path / "out.jsonl")
    assert [one.content for one in dialogue.turns] == ["a", "Mended.", "b", "c", "Right."]


def test_markdown_names_each_speaker_and_marks_corrections(chats, tmp_path):
    chats.export([chats.start(SHOP, [turn("*Hi*", correction="Hello.")])], tmp_path / "out.md")
    title, _, *rest = (tmp_path / "out.md").read_text().split("\n\n")
    assert [title, *rest] == [r"# \*Hi\*", "**You**", r"\*Hi\*", "**Shop** (corrected)", "Hello.\n"]


@given(st.text("ab1 \n\t!#$&()*+-.:<=>[\\]_`|~;/", max_size=30))
@example("![x](a.png) <script>\n# h\n1. a\n\n    code\n---\n&amp;\na|b\n:-|-")
def test_text_in_markdown_renders_as_itself(text):
    page = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(_literal(text))
    assert html.unescape(re.sub("</?p>|<br />", " ", page)).split() == text.split()
    assert "<" not in re.sub("</?p>|<br />", "", page)


@pytest.mark.parametrize(
    ("name", "message"),
    [("mine.md", "already exists"), ("out.txt", "end the name in"), ("mine.md/a.md", "not write")],
)
def test_an_export_overwrites_nothing(chats, write, name, message):
    mine = write("mine.md", "mine")
    with pytest.raises(UserError, match=message):
        chats.export([chats.start(SHOP, [turn("hi")])], mine.parent / name)
    assert mine.read_text() == "mine"
