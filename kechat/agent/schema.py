"""The keys of a bot file."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
FORMAT_VERSION = 1

# Each section of the file, and the task of its classifier.
TASKS = {"intents": "intent", "topics": "topic", "tags": "tags", "entity_types": "entity"}

Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[
    tuple[Text, ...], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)
]


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: Any) -> Any:
        """A key with nothing after it has its default."""
        value = {} if value is None else cls.long_form(value)
        if not isinstance(value, dict):
            return value
        known = cls.model_fields
        return {key: one for key, one in value.items() if one is not None or key not in known}

    @classmethod
    def long_form(cls, value: Any) -> Any:
        return value


class LabelSpec(Part):
    examples: Texts = ()
    """Texts that have this label. For an entity type, sentences with the name in [brackets]."""
    description: str = ""
    """What the label means, where its name does not say."""
    words: Texts = ()
    """Label words for the prompt-based methods."""

    @classmethod
    def long_form(cls, value: Any) -> Any:
        if isinstance(value, str):
            return {"description": value}
        return {"examples": value} if isinstance(value, list) else value


def is_long_task(value: Any) -> bool:
    """Whether a section holds settings. An intent may well be called `train` or `method`."""
    if not isinstance(value, dict):
        return False
    has_file = any("." in str(value.get(key))[-9:-1] for key in ("train", "unlabelled"))
    return "labels" in value or "classifier" in value or (has_file and _all_texts(value))


def _all_texts(section: dict[str, Any]) -> bool:
    return all(isinstance(section.get(key, ""), str) for key in ("train", "unlabelled"))


class TaskSpec(Part):
    """Any other key is a setting of `Classifier.fit`, such as `method` or `threshold`."""

    model_config = ConfigDict(extra="allow")

    labels: dict[Text, LabelSpec] = {}
    """Names, each with its examples or description if it has any."""
    train: Text | None = None
    """A file of further examples."""
    unlabelled: Text | None = None
    """A file of texts like those that users will type."""
    classifier: Text | None = None
    """A folder that `kechat classify fit` wrote, in place of all the above."""
    min_score: float = Field(0.5, ge=0, le=1)
    """A label that scores below this is unsure, and a tag is off."""

    @classmethod
    def long_form(cls, value: Any) -> Any:
        value = value if is_long_task(value) else {"labels": value}
        labels = value.get("labels")
        if isinstance(labels, str):
            labels = [name.strip() for name in labels.split(",")]
        if not isinstance(labels, list):
            return value
        items = (item if isinstance(item, dict) else {str(item or ""): None} for item in labels)
        return value | {"labels": {name: spec for item in items for name, spec in item.items()}}


class When(Part):
    """Every condition must hold. A list means any of its names, except for `tags`."""

    intent: Texts = ()
    """The turn surely has this intent."""
    topic: Texts = ()
    """The turn surely has this topic."""
    tag: Texts = ()
    """This tag is on."""
    tags: Texts = ()
    """All these tags are on."""
    mention: Texts = ()
    """The turn has a name of this entity type; or one that is `known`, `unknown` or `any`."""
    abstained: Literal["intent", "topic"] | None = None
    """That classifier is unsure."""

    @classmethod
    def long_form(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if empty := next((key for key, one in value.items() if not one), None):
            raise ValueError(f"has nothing after '{empty}'. Fill that in, or remove it")
        return value | {"abstained": "intent"} if value.get("abstained") == "true" else value


class Ask(Part):
    question: Text
    """What the bot says when the turn lacks the value."""
    like: Text | None = None
    """`code`, `number`, `email`, `name`, `text` or an entity type. By default, from the key."""
    choices: Texts = ()
    """The only values that it takes."""

    @classmethod
    def long_form(cls, value: Any) -> Any:
        return {"question": value} if isinstance(value, str) else value


class Generate(Part):
    model: Text | None = None
    """This route's own model."""
    adapter: Text | None = None
    """A LoRA run, which names the model under it."""
    instructions: str | None = None
    """In place of the bot's."""
    notes: Texts = ()
    """Facts for the model, besides the notes on names."""
    name_notes: bool = True
    """Whether the model gets notes on the names in the conversation."""

    @classmethod
    def long_form(cls, value: Any) -> Any:
        if isinstance(value, dict) and value.get("notes") in ("false", "none"):
            return value | {"notes": (), "name_notes": False}
        return {} if value == "true" else value


class Route(Part):
    name: str = ""
    """What a response calls this route. By default, its conditions."""
    when: When = Field(default_factory=When)
    """Without it, the route matches every turn."""
    ask: dict[Text, Ask] = {}
    """Values to get from the user first."""
    say: Texts = ()
    """A fixed text, or several to pick from at random."""
    call: Text | None = None
    """The name of a handler."""
    generate: Generate | None = None
    """Let a model reply."""

    @classmethod
    def long_form(cls, value: Any) -> Any:
        if value == "generate":
            return {"generate": {}}
        is_bare = isinstance(value, dict) and value.get("generate", "") is None
        return value | {"generate": {}} if is_bare else value


class BotSpec(Part):
    format_version: int = FORMAT_VERSION
    """The version of this format."""
    name: str = ""
    """What the client shows. By default, the folder's name."""
    model: Text | None = None
    """A run folder, a model folder or a Hub name."""
    instructions: str = ""
    """The system turn for a chat model. A seq2seq model gets none."""
    glossary: Texts = ()
    """One file or several. By default, the run's own copy."""
    intents: TaskSpec | None = None
    """What the user wants. A turn has one, or none."""
    topics: TaskSpec | None = None
    """What the turn is about. A turn has one, or none."""
    tags: TaskSpec | None = None
    """A turn has any number of them."""
    entity_types: TaskSpec | None = None
    """What kind of thing each name is."""
    routes: tuple[Route, ...] = ()
    """The first that matches answers."""
