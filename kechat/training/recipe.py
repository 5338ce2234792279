"""A recipe: the settings of a training run."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from kechat.models.run_folder import InputSettings, NoteSource


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _as_lora(value: Any) -> Any:
    if isinstance(value, bool):
        return {} if value else None
    return {"rank": value} if isinstance(value, int) else value


Names = Annotated[list[str], BeforeValidator(_as_list)]


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False)


class Data(Settings):
    train: Names = Field(min_length=1, description="Dialogues to train on: one source, or a list.")
    valid: Names = Field(
        ["auto"],
        description="Dialogues to validate on. `auto` holds back 5% of `train`, 200 at most; "
        "`null` trains on every row and does not validate.",
    )


class Objectives(Settings):
    definition: float = Field(0, ge=0, description="Weight of the definition loss; 0 turns it off.")
    hypernym: float = Field(0, ge=0, description="Weight of the hypernym loss; 0 turns it off.")
    drills: float = Field(0, ge=0, description="Weight of the drills' loss; 0 turns them off.")


class Lora(Settings):
    rank: int = Field(16, ge=1, description="The adapter's rank.")
    alpha: float = Field(32, gt=0, description="The adapter's output is scaled by `alpha / rank`.")
    dropout: float = Field(0, ge=0, lt=1, description="Dropout on the adapter's input.")


class Recipe(Settings):
    model: str = Field(min_length=1, description="A Hub name, a model folder or an earlier run.")
    output: str = Field(min_length=1, description="The run folder to write.")
    data: Data
    glossary: Names = Field([], description="A glossary, or a list of them.")
    objectives: Objectives = Objectives()
    notes: NoteSource = Field(
        "none",
        description="What the input gets: `none`, `gold` knowledge or `glossary` definitions.",
    )
    rename: float = Field(
        0, ge=0, le=1, description="The share of noted terms that get an invented name."
    )
    drop_notes: float = Field(
        0, ge=0, le=1, description="The share of well-known terms whose note is withheld."
    )
    train_on: Literal["assistant", "both"] = Field(
        "assistant", description="Whose turns are predicted: `assistant` or `both`."
    )
    user_share: float = Field(
        1, gt=0, le=1, description="With `both`, the share of the user's turns that are learnt."
    )
    batch_size: int = Field(
        32, ge=1, le=65536, description="Replies an optimizer step, over all processes."
    )
    epochs: float = Field(3, gt=0, description="Passes over the replies.")
    max_steps: int | None = Field(
        None, ge=1, description="The number of steps, in place of `epochs`."
    )
    min_steps: int = Field(
        1,
        ge=1,
        description="`epochs` are cut into at least this many steps, and no earlier model is kept.",
    )
    learning_rate: float = Field(1e-4, gt=0, description="The peak; it falls linearly to zero.")
    warmup: float = Field(
        0.06, ge=0, lt=1, description="The share of steps over which it first rises."
    )
    weight_decay: float = Field(0.01, ge=0, description="AdamW's, on matrices only.")
    dropout: Literal[True, False, "auto"] = Field(
        True, description="Whether dropout is on. `auto`: only in a run of over one epoch."
    )
    max_source_tokens: int = Field(256, ge=16, description="Room for history and notes.")
    max_target_tokens: int = Field(96, ge=4, description="Room for a reply.")
    lora: Annotated[Lora | None, BeforeValidator(_as_lora)] = Field(
        None, description="Train a LoRA adapter: `true`, a rank, or the keys below."
    )
    precision: Literal["auto", "fp32", "bf16", "int8"] = Field(
        "auto", description="`auto`, `fp32`, `bf16` or `int8`. Weights are kept in fp32 in all."
    )
    validate_every: int | None = Field(
        None,
        ge=1,
        description="Steps between validations. Unset: an epoch, or a quarter of the run if less.",
    )
    patience: int | None = Field(
        3, ge=1, description="Stop after this many validations with no gain; `null` never stops."
    )
    checkpoint_every: int | None = Field(
        None, ge=1, description="Steps between checkpoints. Unset: every five minutes."
    )
    trackers: Names = Field(
        [], description="Accelerate trackers, such as `tensorboard` or `wandb`."
    )
    seed: int = Field(
        0, ge=0, lt=2**32, description="Fixes the data order, dropout and new weights."
    )

    @property
    def weights(self) -> dict[str, float]:
        """The objectives that are on."""
        return {"reply": 1.0} | {name: weight for name, weight in self.objectives if weight}

    @property
    def input_settings(self) -> InputSettings:
        tasks = tuple(task for task in self.weights if task != "drills")  # a drill is a reply
        limits = self.max_source_tokens, self.max_target_tokens
        return InputSettings(self.notes, *limits, tasks, "drills" in self.weights)
