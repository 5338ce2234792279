"""The folder that a run writes: who may write there, and what goes in it."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from kechat.errors import UserError
from kechat.models import run_folder
from kechat.storage import atomic_files, require_vacant, write_text
from kechat.training.material import Material
from kechat.training.recipe import Recipe

METRICS = "metrics.jsonl"
_LOCK = ".lock"
_SUCCESSOR = ".next"
# Their files are compared by content, and the others do not change what is learnt.
_FREE_TO_CHANGE = {"output", "data", "glossary", "checkpoint_every", "trackers"}


class Output:
    def __init__(self, recipe: Recipe) -> None:
        self.home = Path(recipe.output)
        self.folder = self.home  # where it is written: aside, if it is to replace another run
        self.recipe = recipe
        self.record: dict[str, Any] = {}

    @property
    def checkpoints(self) -> Path:
        return self.folder / "checkpoints"

    @property
    def _holds_a_run(self) -> bool:
        return (self.folder / run_folder.RECORD).exists()

    def check(self, *, resume: bool, overwrite: bool) -> None:
        """Refuse, before any slow work, what would harm files or has nothing to go on from."""
        if resume and overwrite:
            raise UserError("Choose --resume or --overwrite, not both.")
        if Path(self.recipe.model).resolve() == self.folder.resolve():
            raise UserError(f"{self.folder} is the model to start from. Choose another output=.")
        if self._holds_a_run and not (resume or overwrite):
            raise UserError(
                f"{self.folder} already holds a run. Go on with it (--resume), replace it "
                "(--overwrite), or choose another folder (output=DIR)."
            )
        is_abandoned = self.folder.is_dir() and all(p.name[0] == "." for p in self.folder.iterdir())
        if not (self._holds_a_run or is_abandoned):
            require_vacant(self.folder, "It is not a kechat run, so choose another: output=DIR.")
        is_being_replaced = (self.home / _SUCCESSOR / run_folder.RECORD).exists()
        if self._holds_a_run and (overwrite or is_being_replaced):
            run_folder.read_run(self.home)  # refuses a newer format
            self.folder = self.home / _SUCCESSOR

    def resume(self, material: Material) -> None:
        """Take up the run that is there, if any, provided that it is the same run."""
        if not self._holds_a_run:
            return
        self.record = run_folder.read_run(self.folder)["training"]
        before = Recipe.model_validate(self.record["recipe"]).model_dump()  # with any newer keys
        now = self.recipe.model_dump()
        changes = [
            f"{key} was {json.dumps(before[key])} and is now {json.dumps(now[key])}"
            for key in now
            if key not in _FREE_TO_CHANGE and before[key] != now[key]
        ]
        changes += [
            f"the content of {key} has changed"
            for key, digest in material.fingerprints().items()
            if self.record["fingerprints"][key] != digest
        ]
        if changes:
            raise UserError(
                f"Cannot resume {self.home}: {'; '.join(changes)}. Undo that, or start again "
                "with --overwrite or another output=."
            )

    @contextmanager
    def locked(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.home / _LOCK, timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise UserError(f"Another process is training in {self.home}.") from None
        try:
            yield
        finally:
            lock.release()

    def begin(self, material: Material) -> None:
        """Start the record, clearing away an attempt that left no checkpoint."""
        if self._holds_a_run:
            self._remove_files(self.folder)
        self.remove_checkpoints()
        self.record = {
            "finished": False,
            "recipe": self.recipe.model_dump(),
            "fingerprints": material.fingerprints(),
            "files": [METRICS],
        }
        self.write_record()

    def _remove_files(self, folder: Path, keep: Iterable[str] = ()) -> None:
        """Only those that kechat wrote, and none that this run reads."""
        inputs = {Path(p).resolve() for p in (*self.recipe.glossary, *self.recipe.data.train)}
        for name in set(run_folder.read_run(folder)["training"]["files"]).difference(keep):
            if (path := folder / Path(name).name).resolve() not in inputs:
                path.unlink(missing_ok=True)

    def take_place(self) -> None:
        """A finished run replaces the earlier one. If that is cut short, resuming completes it."""
        if self.folder == self.home:
            return
        self._remove_files(self.home, keep=self.record["files"])
        for name in [*self.record["files"], run_folder.RECORD]:
            if (file := self.folder / Path(name).name).exists():
                file.replace(self.home / file.name)
        shutil.rmtree(self.folder)
        self.folder = self.home
        self.remove_checkpoints()

    def write_record(self, **fields: Any) -> None:
        self.record |= fields
        run_folder.write_run(self.folder, self.recipe.input_settings, self.record)

    @contextmanager
    def adding_files(self) -> Iterator[Path]:
        """Yield a folder whose files then join the run, each in one step."""
        with atomic_files(self.folder) as draft:
            yield draft
            names = {*self.record["files"], *(file.name for file in draft.iterdir())}
            self.write_record(files=sorted(names))

    def write_metrics(self, rows: Iterable[Mapping[str, float]], *, append: bool) -> None:
        text = "".join(json.dumps(row) + "\n" for row in rows)
        if append:
            with (self.folder / METRICS).open("a", encoding="utf-8") as file:
                file.write(text)
        else:
            write_text(self.folder / METRICS, text)

    def remove_checkpoints(self) -> None:
        shutil.rmtree(self.checkpoints, ignore_errors=True)
