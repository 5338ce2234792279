"""A classifier's folder: its files, its format version, and when it may be replaced."""

from pathlib import Path
from typing import Any

from kechat.errors import UserError
from kechat.storage import read_record, require_vacant, surviving

RECORD, TENSORS = "classifier.json", "tensors.safetensors"
KIND, FORMAT_VERSION = "classifier", 1


def read_classifier_record(folder: Path) -> dict[str, Any]:
    if not (folder := surviving(folder)).is_dir():
        raise UserError(f"{folder}: no such folder. Name one that `kechat classify fit` wrote.")
    return read_record(folder / RECORD, KIND, FORMAT_VERSION)


def require_writable(folder: Path, overwrite: bool) -> None:
    """Even when asked, replace only a folder that holds a classifier and nothing else."""
    if not (folder / RECORD).is_file():
        require_vacant(folder)
    elif not overwrite:
        require_vacant(folder, "Choose another folder, or replace it with --overwrite.")
    elif other := next((f for f in folder.iterdir() if f.name not in (RECORD, TENSORS)), None):
        raise UserError(
            f"Replacing {folder} would delete {other}. Move that, or choose another folder."
        )
    if blocker := next((parent for parent in folder.parents if parent.is_file()), None):
        raise UserError(f"{blocker} is a file, so it cannot hold {folder}.")
