"""LoRA adapters: adding one to a network, and folding one in."""

import shutil
from pathlib import Path
from typing import Any

from kechat.errors import UserError
from kechat.models import run_folder
from kechat.models.loading import DialogueModel
from kechat.storage import atomic_folder, require_vacant


def add_lora(model: DialogueModel, rank: int, alpha: float, dropout: float) -> Any:
    """An adapter on every linear layer but the output. Task tokens keep their starting values."""
    from peft import LoraConfig, get_peft_model

    if model.base:
        raise UserError(
            f"{model.name} is itself an adapter. Fold it in with `kechat merge`, and train on that."
        )
    config = LoraConfig(
        r=rank,
        lora_alpha=alpha,
        lora_dropout=dropout,
        target_modules="all-linear",
        task_type="SEQ_2_SEQ_LM" if model.config.is_encoder_decoder else "CAUSAL_LM",
    )
    adapted = get_peft_model(model.network, config)
    # A Hub model goes by its name, so that the adapter opens on other machines.
    is_local = Path(model.name).expanduser().is_dir()
    adapted.peft_config["default"].base_model_name_or_path = (
        str(model.folder.resolve()) if is_local else model.name
    )
    return adapted


def merge(run: str | Path, out: str | Path) -> Path:
    """Write the run's model, with its adapter folded in, as an ordinary model folder."""
    require_vacant(Path(out))
    model = DialogueModel(run)
    if not model.base:
        raise UserError(f"{run} has no LoRA adapter, so there is nothing to merge.")
    with atomic_folder(Path(out)) as draft:
        model.save(draft, model.network)
        if (model.folder / run_folder.GLOSSARY).exists():
            shutil.copyfile(model.folder / run_folder.GLOSSARY, draft / run_folder.GLOSSARY)
        if (model.folder / run_folder.RECORD).exists():
            files = {"files": sorted(file.name for file in draft.iterdir())}
            training = run_folder.read_run(model.folder)["training"] | files
            run_folder.write_run(draft, model.settings, training)
    return Path(out)
