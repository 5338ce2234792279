"""The bundled example bot."""

import shutil
from pathlib import Path

from filelock import FileLock

from kechat.chats.database import default_path
from kechat.storage import atomic_files, atomic_folder, bundled_folder, require_vacant

BOT_FILE = "bot.yaml"


def init(folder: str | Path) -> list[Path]:
    """Copy the example into a new or empty folder, and return the files."""
    folder = Path(folder)
    require_vacant(folder)
    with atomic_files(folder) as draft:
        names = _copy(draft)
    return [folder / name for name in names]


def data_folder() -> Path:
    """The user's own folder, which has the saved chats too."""
    return default_path().parent.resolve()


def personal_example() -> Path:
    """This user's copy, which keeps what it is taught."""
    folder = data_folder() / "example"
    if not folder.exists():
        folder.parent.mkdir(0o700, parents=True, exist_ok=True)
        with FileLock(folder.with_name(".example.lock")):
            if not folder.exists():
                with atomic_folder(folder) as draft:
                    _copy(draft)
    return folder


def _copy(folder: Path) -> list[str]:
    files = sorted(file for file in bundled_folder("data").iterdir() if file.is_file())
    return [shutil.copyfile(file, folder / file.name).name for file in files]
