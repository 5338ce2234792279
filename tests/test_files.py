import csv
import datetime
import json

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kechat import Entry, Glossary, UserError
from kechat.corpus import text_file
from kechat.corpus.dialogues import Dialogue, Turn, read_dialogues, write_dialogues

CLEAN = [
    Entry("Zorvia", "a smoked tea, from the hills", "tea", ("Zorv", "Smoky")),
    Entry("Café Ombre", "a dark roast"),
]
HELLO = Dialogue((Turn("user", "Hi"), Turn("assistant", "Hello")))


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "plain.csv",
            'term,definition,hypernym,aliases\nZorvia,"a smoked tea, from the hills",tea,Zorv|Smoky'
            "\nCafé Ombre,a dark roast,,\n",
        ),
        (
            "excel.CSV",
            "\ufeffAliases;Definition;Term ;HYPERNYM\r\n;;;\r\nZorv, Smoky;a smoked tea, from the "
            "hills;Zorvia;tea\r\n\r\n;a dark roast;Café Ombre;\r\n",
        ),
        (
            "titled.tsv",
            "Our products\n\nterm\tdefinition\thypernym\taliases\nZorvia\ta smoked tea, from the "
            'hills\ttea\t["Zorv", "Smoky"]\nCafe\u0301 Ombre\ta dark roast\n```\n',
        ),
    ],
)
def test_a_table_as_people_save_it_gives_the_clean_result(write, name, text):
    assert Glossary.load(write(name, text)).entries == CLEAN


def test_json_excel_and_parquet_give_the_same_glossary(tmp_path):
    Glossary(CLEAN).save(tmp_path / "g.jsonl")
    records = [json.loads(line) for line in (tmp_path / "g.jsonl").read_text().splitlines()]
    (tmp_path / "g.json").write_text(json.dumps(records, indent=2))
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(records), tmp_path / "g.parquet")
    book = openpyxl.Workbook()
    for cells in [["Products"], list(records[0])]:
        book.active.append(cells)
    for entry in CLEAN:
        book.active.append([entry.term, entry.definition, entry.hypernym, "|".join(entry.aliases)])
    book.save(tmp_path / "g.xlsx")
    for suffix in ("jsonl", "json", "parquet", "xlsx"):
        assert Glossary.load(tmp_path / f"g.{suffix}").entries == CLEAN


def test_terms_that_look_like_missing_values_or_numbers_stay_text(write):
    terms = ["NA", "null", "None", "007"]
    file = write("g.csv", "term,definition\n" + "".join(f"{term},a code\n" for term in terms))
    assert [entry.term for entry in Glossary.load(file).entries] == terms


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.csv", "term,definition\nCafé,a shop\n".encode("cp1252"), "not in the UTF-8"),
        ("g.csv", "term,definition\nA,b\n".encode("utf-16"), "not in the UTF-8"),
        ("g.csv", "Zorvia,a tea\n", "no header row.*term, definition"),
        ("g.csv", "term,definition\nZorvia,a tea, smoked\n", "line 2: more cells"),
        ("g.csv", 'term,definition\nA,"open\nB,b\n', "line 2: a quotation mark"),
        ("g.csv", "term,definition,Term\nA,b,c\n", "two columns are named 'term'"),
        ("g.csv", "term,definition\nA,b\nZorvia,\n", "line 3: 'definition' is empty"),
        ("g.csv", "term,definition\n", "no glossary entries"),
        ("g.jsonl", '{"term": "A", "definition": "b"}\n{"term": ', "line 2: not valid JSON"),
        ("g.json", "[" * 100_000, "nested too deeply"),
        ("g.xlsx", "text", "not an Excel workbook"),
        ("g.parquet", "text", "not a Parquet file"),
        ("g.doc", "text", "cannot tell the format"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_a_bad_file_gives_a_message_that_names_the_cause(write, name, content, message):
    with pytest.raises(UserError, match=message):
        Glossary.load(write(name, content))


def test_a_line_past_the_limit_is_refused(write, monkeypatch):
    monkeypatch.setattr(text_file, "MAX_LINE_CHARS", 50)
    with pytest.raises(UserError, match="line 1: longer than 50"):
        read_dialogues(write("d.jsonl", [{"prompt": "x" * 60, "reply": "y"}]))


@pytest.mark.parametrize(
    "row",
    [
        {
            "messages": [
                {"role": "User", "content": "Hi"},
                {"role": "assistant", "content": "Hello"},
            ]
        },
        {"conversations": [{"from": "human", "value": "Hi"}, {"from": "gpt", "value": "Hello"}]},
        {"Prompt": "Hi", "Reply": "Hello"},
        {"instruction": "Hi", "input": "", "output": "Hello"},
        {
            "messages": [
                {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
                {"role": "assistant", "content": None, "tool_calls": [{}]},
                {"role": "tool", "content": "42"},
                {"role": "assistant", "content": "Hello"},
            ]
        },
    ],
)
def test_each_shape_of_row_gives_the_same_dialogue(write, row):
    assert read_dialogues(write("d.jsonl", [row])) == [HELLO]


def test_a_two_column_table_gives_dialogues(write):
    assert read_dialogues(write("d.csv", "Answer;Question\nHello;Hi\n")) == [HELLO]


def test_an_unknown_role_is_named_with_its_line(write):
    file = write("d.jsonl", [{"messages": [{"role": "narrator", "content": "Hi"}]}])
    with pytest.raises(UserError, match="line 1: the role 'narrator'"):
        read_dialogues(file)


def test_odd_orders_of_turns_are_used():
    roles = ["system", "assistant", "user", "user", "assistant", "assistant"]
    dialogue = Dialogue(tuple(Turn(role, "x") for role in roles))
    assert dialogue.reply_indexes() == [4, 5]
    assert dialogue.reply_indexes(both_speakers=True) == [2, 3, 4, 5]


def test_written_dialogues_read_back_the_same(tmp_path):
    dialogues = [HELLO, Dialogue((Turn("assistant", "é\u2028\nx", "a fact"),), ("a|b", "c"))]
    write_dialogues(tmp_path / "d.jsonl", dialogues)
    assert read_dialogues(tmp_path / "d.jsonl") == dialogues


def test_a_data_set_is_read_through_datasets(tmp_path, write):
    write("test.jsonl", [{"prompt": "Hi", "reply": "Hello"}])
    assert read_dialogues(f"hf:{tmp_path}:test") == [HELLO]
    with pytest.raises(UserError, match="Could not load the Hub data set"):
        read_dialogues(f"hf:{tmp_path}:nothing")


EXPORT = [
    Dialogue((Turn("user", "Hi"), Turn("assistant", "Hello"), Turn("user", "Bye"))),
    Dialogue((Turn("user", "Help"), Turn("assistant", "Yes?"))),
]


@pytest.mark.parametrize(
    "text",
    [
        "Ticket ID,Sender,Message\n7,Customer,Hi\n7,Agent,Hello\n8,Customer,Help\n7,Customer,Bye\n"
        "8,Agent,Yes?\n",
        "conversation;role;text\nA;user;Hi\n;bot;Hello\n;user;Bye\n;;\nB;user;Help\n;bot;Yes?\n",
        "chat,from,body,created at\n7,user,Bye,2026-03-02 09:01\n7,bot,Hello,2026-03-02 09:00\n"
        "7,user,Hi,2026-03-02 09:00\n8,bot,Yes?,2026-03-01 10:00\n8,user,Help,2026-03-01 09:00\n",
        "chat,turn,role,text\n7,10,user,Bye\n7,1,user,Hi\n7,2,bot,Hello\n8,1,user,Help\n8,2,bot,Yes?",
        "chat,date,role,text\n7,3/2/26 1:00 PM,user,Bye\n7,3/2/26 9:00 AM,user,Hi\n"
        "7,3/2/26 10:00 AM,bot,Hello\n8,1 March 2026,user,Help\n8,2 March 2026,bot,Yes?",
    ],
    ids=["interleaved", "id on the first row", "newest first", "numbered", "local times"],
)
def test_a_row_for_each_message_gives_whole_dialogues(write, text):
    assert read_dialogues(write("d.csv", text)) == EXPORT


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("role,text\nuser,Hi\n", "line 2: .* 'conversation' column"),
        ("chat,date,role,text\n1,02/03/26,user,Hi\n1,03/02/26,bot,Hello\n", "line 2: .* order"),
        ("conversation,role\n1,user\n", "line 2: .* 'text' column"),
        ("chat,role,text\n1,user,Hi\n1,Maria,Hello\n", "line 3: the role 'maria'"),
    ],
)
def test_messages_that_cannot_be_placed_are_refused_at_their_line(write, text, message):
    with pytest.raises(UserError, match=message):
        read_dialogues(write("d.csv", text))


def test_a_workbooks_cells_are_read_as_they_are_shown(tmp_path):
    book = openpyxl.Workbook()
    for cells in [("term", "definition"), (7, "a_x000D_\nb"), (True, datetime.date(2026, 3, 2))]:
        book.active.append(cells)
    book.active["A2"].number_format = "000"
    book.save(file := tmp_path / "mes données é.xlsx")
    assert Glossary.load(file).entries == [Entry("007", "a\nb"), Entry("TRUE", "2026-03-02")]


CELLS = st.text("aé茶 ,;\t|\"'\n[{=0", min_size=1).map(str.strip).filter(bool)


@given(
    table=st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=5, unique=True),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    top=st.sampled_from(["", "\ufeff", "Our terms\n\n", "sep=;\n"]),
)
def test_any_table_that_a_csv_writer_saves_reads_back(
    tmp_path_factory, table, separator, line_end, quoting, top
):
    file = tmp_path_factory.mktemp("any é") / "g.csv"
    with file.open("w", encoding="utf-8", newline="") as stream:
        stream.write(top)
        writer = csv.writer(stream, delimiter=separator, lineterminator=line_end, quoting=quoting)
        writer.writerows([("Term", "Definition"), *table, ("", "")])
    assert Glossary.load(file).entries == [Entry(*row) for row in table]


@given(content=st.binary(max_size=40), suffix=st.sampled_from(["csv", "jsonl", "xlsx", "parquet"]))
def test_no_bytes_give_a_traceback(tmp_path_factory, content, suffix):
    file = tmp_path_factory.mktemp("bytes") / f"d.{suffix}"
    file.write_bytes(content)
    with pytest.raises(UserError, match=file.name):
        read_dialogues(file)
