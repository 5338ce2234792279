"""What a recipe or a command may name as data: a file, a Hub data set or the Wizard archive."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from kechat.corpus.files import read_rows
from kechat.corpus.rows import Row, record_rows
from kechat.corpus.tables import Layouts
from kechat.corpus.wizard import wizard_file
from kechat.errors import UserError

Source = str | Path


def is_remote(source: Source) -> bool:
    return str(source).startswith(("hf:", "wizard:"))


def source_list(sources: Source | Sequence[Source]) -> list[Source]:
    return [sources] if isinstance(sources, str | Path) else list(sources)


def source_name(source: Source) -> str:
    """A short name for tables: a file's stem, or a remote source as it was typed."""
    return str(source) if is_remote(source) else Path(source).stem


def source_rows(source: Source, layouts: Layouts) -> Iterator[Row]:
    scheme, _, rest = str(source).partition(":")
    if not is_remote(source):
        return read_rows(Path(source).expanduser(), layouts)
    if scheme == "wizard":
        return read_rows(wizard_file(rest), layouts)
    return _hub_rows(rest)


def _hub_rows(address: str) -> Iterator[Row]:
    """`name`, `name:split` or `name:config:split`."""
    from datasets import load_dataset

    name, *parts = address.split(":")
    split = parts.pop() if parts else "train"
    try:
        dataset = load_dataset(name, parts[0] if parts else None, split=split)
    except Exception as error:  # datasets and the Hub client share no narrower base
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"Could not load the Hub data set hf:{address}: {reason}") from error
    return record_rows(f"hf:{address}", dataset)
