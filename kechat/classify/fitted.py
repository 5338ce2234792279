"""Everything that a fit learns, and its saved form: classifier.json and tensors.safetensors."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from kechat.classify.adapter import Adapter
from kechat.classify.folder import FORMAT_VERSION, KIND, RECORD, TENSORS, read_classifier_record
from kechat.classify.reading import Models
from kechat.classify.scope import Scope
from kechat.classify.stages import KINDS, Stage
from kechat.corpus.labelled import Label
from kechat.errors import UserError
from kechat.storage import write_record


@dataclass(frozen=True, eq=False)
class Fitted:
    task: str
    method: str
    notes: list[str]
    threshold: float
    labels: list[Label]
    example_counts: list[int]
    augmented: list[str]
    models: Models
    probe: Tensor  # the encoders' views of a fixed text, which show whether they have changed
    stages: list[Stage]
    scope: Scope


def write(fitted: Fitted, folder: Path) -> None:
    tensors: dict[str, Tensor] = {}

    def stored(part: Any, prefix: str) -> dict[str, Any]:
        """The fields of a record, with each tensor replaced by its name."""
        values = {f.name: getattr(part, f.name) for f in fields(part)}
        for key, value in values.items():
            if isinstance(value, Tensor):
                tensors[prefix + key] = value.contiguous().clone()
                values[key] = {"tensor": prefix + key}
            elif isinstance(value, Adapter):
                values[key] = stored(value, f"{prefix}{key}.")
        return values

    kinds = {kind: name for name, kind in KINDS.items()}
    record = stored(fitted, "") | {
        "labels": [asdict(label) for label in fitted.labels],
        "models": asdict(fitted.models),
        "stages": [
            {"kind": kinds[type(stage)], **stored(stage, f"stages.{place}.")}
            for place, stage in enumerate(fitted.stages)
        ],
        "scope": stored(fitted.scope, "scope."),
    }
    (folder / TENSORS).write_bytes(save(tensors))
    write_record(folder / RECORD, KIND, FORMAT_VERSION, record)


def read(folder: Path) -> Fitted:
    record = read_classifier_record(folder)

    def restored(values: dict[str, Any]) -> dict[str, Any]:
        for key, value in values.items():
            if isinstance(value, dict) and "tensor" in value:
                values[key] = tensors[value["tensor"]]
            elif key == "adapter" and value:
                values[key] = Adapter(**restored(value))
        return values

    try:
        tensors = load((folder / TENSORS).read_bytes())
        parts: dict[str, Any] = {
            "labels": [
                Label(label["name"], label["description"], tuple(label["words"]))
                for label in record["labels"]
            ],
            "models": Models(**record["models"]),
            "stages": [KINDS[stage.pop("kind")](**restored(stage)) for stage in record["stages"]],
            "scope": Scope(**restored(record["scope"])),
        }
        return Fitted(**restored(record) | parts)
    except (FileNotFoundError, SafetensorError, KeyError, TypeError, AttributeError):
        raise UserError(f"The classifier in {folder} is damaged. Fit it again.") from None
