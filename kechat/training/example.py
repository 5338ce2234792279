"""The bundled example bot."""

import shutil
from pathlib import Path

from kechat.storage import atomic_files, bundled_folder, require_vacant


def init(folder: str | Path) -> list[Path]:
    """Copy the example into a new or empty folder, and return the files."""
    folder = Path(folder)
    require_vacant(folder)
    files = sorted(file for file in bundled_folder("data").iterdir() if file.is_file())
    with atomic_files(folder) as draft:
        for file in files:
            shutil.copyfile(file, draft / file.name)
    return [folder / file.name for file in files]
