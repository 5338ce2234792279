"""Everything that a fit learns, and its saved form: classifier.json and tensors.safetensors."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from kechat.classify import stages
from kechat.classify.adapter import Adapter
from kechat.classify.entities.prompts import MentionHead
from kechat.classify.folder import FORMAT_VERSION, KIND, RECORD, TENSORS, read_classifier_record
from kechat.classify.reading import Models
from kechat.classify.scope import Scope
from kechat.classify.stages import Stage
from kechat.classify.tags.head import TagHead
from kechat.classify.tags.label_prompt import LabelPrompt
from kechat.corpus.labelled import Label
from kechat.errors import UserError
from kechat.storage import surviving, write_record

KINDS: dict[str, Any] = {
    "similarity": stages.Similarity,
    "kernel_head": stages.KernelHead,
    "verbalizer": stages.Verbalizer,
    "entailment": stages.Entailment,
    "centroids": stages.Centroids,
    "clusters": stages.Clusters,
    "mention_head": MentionHead,
    "tag_head": TagHead,
    "label_prompt": LabelPrompt,
}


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
    stages: Sequence[Stage]
    scope: Scope | None  # for the tasks with one label a text


def write(fitted: Fitted, folder: Path) -> None:
    tensors: dict[str, Tensor] = {}
    homes: dict[Adapter, str] = {}  # stages may share an adapter

    def stored(part: Any, prefix: str) -> dict[str, Any]:
        """The fields of a record, with each tensor replaced by its name."""
        values = {f.name: getattr(part, f.name) for f in fields(part)}
        for key, value in values.items():
            if isinstance(value, Tensor):
                tensors[prefix + key] = value.contiguous().clone()
                values[key] = {"tensor": prefix + key}
            elif isinstance(value, Adapter):
                values[key] = stored(value, homes.setdefault(value, f"{prefix}{key}."))
        return values

    kinds = {kind: name for name, kind in KINDS.items()}
    record = stored(fitted, "") | {
        "labels": [asdict(label) for label in fitted.labels],
        "models": asdict(fitted.models),
        "stages": [
            {"kind": kinds[type(stage)], **stored(stage, f"stages.{place}.")}
            for place, stage in enumerate(fitted.stages)
        ],
        "scope": fitted.scope and stored(fitted.scope, "scope."),
    }
    (folder / TENSORS).write_bytes(save(tensors))
    write_record(folder / RECORD, KIND, FORMAT_VERSION, record)


def read(folder: Path) -> Fitted:
    record = read_classifier_record(folder)
    adapters: dict[str, Adapter] = {}

    def restored(values: dict[str, Any]) -> dict[str, Any]:
        for key, value in values.items():
            if isinstance(value, dict) and "tensor" in value:
                values[key] = tensors[value["tensor"]]
            elif key == "adapter" and value:
                home = value["down"]["tensor"]
                values[key] = adapters.setdefault(home, Adapter(**restored(value)))
        return values

    try:
        tensors = load((surviving(folder) / TENSORS).read_bytes())
        parts: dict[str, Any] = {
            "labels": [
                Label(label["name"], label["description"], tuple(label["words"]))
                for label in record["labels"]
            ],
            "models": Models(**record["models"]),
            "stages": [KINDS[stage.pop("kind")](**restored(stage)) for stage in record["stages"]],
            "scope": record["scope"] and Scope(**restored(record["scope"])),
        }
        return Fitted(**restored(record) | parts)
    except (FileNotFoundError, SafetensorError, KeyError, TypeError, AttributeError):
        raise UserError(f"The classifier in {folder} is damaged. Fit it again.") from None
