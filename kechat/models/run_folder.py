"""What kechat adds to a model folder: `kechat.json` and a copy of the glossary."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from kechat.errors import UserError
from kechat.storage import read_record, write_record

RECORD = "kechat.json"
GLOSSARY = "glossary.jsonl"
FORMAT_VERSION = 2  # version 1 has no `marks_strangers`

NoteSource = Literal["none", "gold", "glossary"]


@dataclass(frozen=True)
class InputSettings:
    """How a model's input is built. The defaults serve a model that kechat did not train."""

    notes: NoteSource = "glossary"
    max_source_tokens: int = 512
    max_target_tokens: int = 128
    objectives: tuple[str, ...] = ("reply",)
    marks_strangers: bool = False


def write_run(folder: Path, settings: InputSettings, training: Mapping[str, Any]) -> None:
    fields = {"input": asdict(settings), "training": training}
    write_record(folder / RECORD, "run", FORMAT_VERSION, fields)


def read_run(folder: Path) -> dict[str, Any]:
    return read_record(folder / RECORD, "run", FORMAT_VERSION)


def read_settings(folder: Path) -> InputSettings:
    if not (folder / RECORD).exists():
        return InputSettings()
    try:
        fields = read_run(folder)["input"]
        return InputSettings(**fields | {"objectives": tuple(fields["objectives"])})
    except (KeyError, TypeError):
        raise UserError(f"{folder / RECORD} is damaged: its 'input' is incomplete.") from None
