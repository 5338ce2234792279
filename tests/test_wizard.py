import hashlib
import http.server
import io
import json
import tarfile
import threading

import pytest

from kechat import Glossary, UserError
from kechat.corpus import wizard
from kechat.corpus.dialogues import Turn, read_dialogues

SENTENCE = "Oolong is a partly oxidised tea."
RECORDS = [
    {
        "chosen_topic": "Oolong",
        "chosen_topic_passage": [SENTENCE, "It is rolled."],
        "dialog": [
            {"speaker": "0_Wizard", "text": "I like it.", "checked_sentence": {"k": SENTENCE}},
            {
                "speaker": "1_Apprentice",
                "text": "Why?",
                "retrieved_passages": [{"Gaiwan": ["A gaiwan is a lidded bowl.", "It is small."]}],
            },
            {"speaker": "0_Wizard", "text": "Taste.", "checked_sentence": {}},
            {
                "speaker": "0_Wizard",
                "text": "Bye.",
                "checked_sentence": {"no_passages_used": "no_passages_used"},
            },
        ],
    }
]


def test_an_official_file_gives_dialogues_and_a_glossary(write):
    file = write("train.json", json.dumps(RECORDS))
    [dialogue] = read_dialogues(file)
    assert dialogue.entities == ("Oolong",)
    assert dialogue.turns == (
        Turn("assistant", "I like it.", SENTENCE),
        Turn("user", "Why?"),
        Turn("assistant", "Taste."),
        Turn("assistant", "Bye."),
    )
    assert [(entry.term, entry.meaning) for entry in Glossary.load(file).entries] == [
        ("Oolong", "a partly oxidised tea"),
        ("Gaiwan", "a lidded bowl"),
    ]


@pytest.fixture
def server(monkeypatch, tmp_path):
    content, archive = json.dumps(RECORDS).encode(), io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name in ("train.json", "../outside.json"):
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    requests = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(archive.getvalue())

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as httpd:
        threading.Thread(target=httpd.serve_forever, daemon=True).start()
        monkeypatch.setenv("KECHAT_CACHE", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(wizard, "ARCHIVE_URL", f"http://127.0.0.1:{httpd.server_port}/w.tgz")
        yield requests, hashlib.sha256(archive.getvalue()).hexdigest()
        httpd.shutdown()


def test_the_archive_is_downloaded_once_and_only_its_known_files_are_kept(
    server, monkeypatch, tmp_path
):
    requests, checksum = server
    monkeypatch.setattr(wizard, "ARCHIVE_SHA256", checksum)
    assert len(read_dialogues("wizard:train")) == 1
    assert len(Glossary.load("wizard:train")) == 2
    assert requests == ["/w.tgz"]
    assert [path.name for path in tmp_path.rglob("*.json")] == ["train.json"]


def test_an_archive_with_the_wrong_checksum_is_not_used(server, tmp_path):
    with pytest.raises(UserError, match="wrong checksum"):
        read_dialogues("wizard:train")
    assert not list(tmp_path.rglob("*.json"))
