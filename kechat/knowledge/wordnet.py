"""Finding WordNet on this machine, or fetching it, and opening it through nltk."""

import io
import os
import socket
import sys
import warnings
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kechat.bulk import in_bulk
from kechat.errors import UserError
from kechat.progress import log

if TYPE_CHECKING:
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

# Debian's wordnet-base, as `make` unpacks it into the environment and as apt installs it.
SYSTEM_FOLDERS = (Path(sys.prefix, "wordnet-base/usr/share/wordnet"), Path("/usr/share/wordnet"))

# The lexicographer files in order of number, as in lexnames(5WN). Debian leaves this table out.
_NOUN_FILES = (
    "Tops act animal artifact attribute body cognition communication event feeling food group "
    "location motive object person phenomenon plant possession process quantity relation shape "
    "state substance time"
)
_VERB_FILES = (
    "body change cognition communication competition consumption contact creation emotion motion "
    "perception possession social stative weather"
)
_LEXNAMES = [
    "adj.all",
    "adj.pert",
    "adv.all",
    *(f"noun.{name}" for name in _NOUN_FILES.split()),
    *(f"verb.{name}" for name in _VERB_FILES.split()),
    "adj.ppl",
]


@cache
@in_bulk()
def load_wordnet() -> "WordNetCorpusReader":
    """English WordNet. It is downloaded at first use if this machine has no copy."""
    from nltk.corpus.reader.wordnet import WordNetCorpusReader

    class EnglishWordNet(WordNetCorpusReader):
        def open(self, file: str) -> Any:
            if file == "lexnames":
                return io.StringIO("".join(f"{n} {name} 0\n" for n, name in enumerate(_LEXNAMES)))
            return super().open(file)

        def map_wn(self, version: str = "wordnet") -> None:
            """Only other languages need this mapping, and it needs NLTK's own copy."""

    root = _local_copy() or _download()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", message=".*multilingual")
        return EnglishWordNet(root, None)


def _local_copy() -> Any:
    import nltk.data

    chosen = os.environ.get("KECHAT_WORDNET")
    if chosen and not Path(chosen, "data.noun").is_file():
        raise UserError(f"KECHAT_WORDNET is {chosen}, but that folder has no data.noun.")
    for folder in (Path(chosen),) if chosen else SYSTEM_FOLDERS:
        if (folder / "data.noun").is_file():
            nltk.data.path.append(str(folder.resolve()))  # nltk reads only below this list
            return str(folder.resolve())
    for resource in ("corpora/wordnet/", "corpora/wordnet.zip/wordnet/"):
        try:
            return nltk.data.find(resource)
        except LookupError:
            continue
    return None


def _download() -> Any:
    import nltk

    log.info("Downloading WordNet (11 MB, once).")
    timeout = socket.getdefaulttimeout()
    socket.setdefaulttimeout(15)  # nltk sets none
    try:
        nltk.download("wordnet", quiet=True, print_error_to=io.StringIO())
    finally:
        socket.setdefaulttimeout(timeout)
    if root := _local_copy():
        return root
    raise UserError(
        "WordNet is not on this machine and could not be downloaded. When you are online, run "
        "`python -m nltk.downloader wordnet`. On Debian or Ubuntu, `apt install wordnet-base` "
        "works too."
    )
