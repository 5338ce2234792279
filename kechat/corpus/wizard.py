"""The official Wizard of Wikipedia files: fetching them, and reading their schema."""

import hashlib
import http.client
import shutil
import tarfile
import tempfile
import urllib.request
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from filelock import FileLock

from kechat.corpus.rows import Row, clean_text
from kechat.errors import UserError
from kechat.progress import log, progress_bar
from kechat.storage import atomic_folder, cache_folder

ARCHIVE_URL = "http://parl.ai/downloads/wizard_of_wikipedia/wizard_of_wikipedia.tgz"
ARCHIVE_SHA256 = "2a549627a83fea745efa2076a41d1c0078ad002ab2b54eae6a4e3d3d66ae24b7"
FILES = {
    "train": "train.json",
    "valid_seen": "valid_random_split.json",
    "valid_unseen": "valid_topic_split.json",
    "test_seen": "test_random_split.json",
    "test_unseen": "test_topic_split.json",
}


def wizard_file(split: str) -> Path:
    """One file of the archive, which is downloaded and verified at first use."""
    if split not in FILES:
        raise UserError(f"wizard:{split} is not a Wizard split. Choose from: {', '.join(FILES)}.")
    folder = cache_folder("wizard") / ARCHIVE_SHA256[:16]
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():
            _fetch(folder)
    return folder / FILES[split]


def _fetch(folder: Path) -> None:
    log.info("Downloading Wizard of Wikipedia (once).")
    with tempfile.TemporaryFile(dir=folder.parent) as archive:
        digest = hashlib.sha256()
        try:
            with (
                urllib.request.urlopen(ARCHIVE_URL, timeout=30) as response,
                progress_bar("Megabytes", ((response.length or 0) >> 20) + 1) as advance,
            ):
                while block := response.read(1 << 20):
                    digest.update(block)
                    archive.write(block)
                    advance()
        except (OSError, http.client.HTTPException) as error:
            raise UserError(
                f"Could not download {ARCHIVE_URL} ({error}). Check your connection, or name an "
                "unpacked file such as train.json."
            ) from None
        if digest.hexdigest() != ARCHIVE_SHA256:
            raise UserError(f"{ARCHIVE_URL} has the wrong checksum, so it was not used. Try again.")
        archive.seek(0)
        with tarfile.open(fileobj=archive) as tar, atomic_folder(folder) as draft:
            for member in tar:
                name = Path(member.name).name
                if name in FILES.values() and (content := tar.extractfile(member)):
                    with (draft / name).open("wb") as file:
                        shutil.copyfileobj(content, file)


def is_wizard(row: Row) -> bool:
    return "chosen_topic" in row.fields and "dialog" in row.fields


def _turns(row: Row) -> list[Row]:
    return [row.part(turn, "each turn of 'dialog'") for turn in row.items("dialog")]


def wizard_messages(row: Row) -> Iterator[dict[str, Any]]:
    """The wizard is the assistant, and the sentence that it checked is its knowledge."""
    for turn in _turns(row):
        checked = turn.part(turn.fields.get("checked_sentence") or {}, "'checked_sentence'")
        sentence = next(iter(checked.fields.values()), "")
        yield {
            "role": "assistant" if "wizard" in turn.text("speaker").lower() else "user",
            "content": turn.fields.get("text"),
            "knowledge": "" if sentence == "no_passages_used" else sentence,
        }


def wizard_definitions(row: Row) -> Iterator[tuple[str, str]]:
    """The title and first sentence of each passage that the dialogue saw."""
    passages = [{row.text("chosen_topic"): row.items("chosen_topic_passage")}]
    passages += [passage for turn in _turns(row) for passage in turn.items("retrieved_passages")]
    for passage in passages:
        if not isinstance(passage, Mapping):
            raise row.error("each retrieved passage should map a title to its sentences.")
        for title, sentences in passage.items():
            if sentences:
                yield clean_text(title.replace("&amp;", "&")), clean_text(str(sentences[0]))
