"""How a classifier is to be fitted."""

from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from kechat.classify.templates import ENTITY_TEMPLATES, check_template
from kechat.errors import UserError, did_you_mean
from kechat.models.hub import model_folder

Task = Literal["intent", "topic", "sentiment", "entity", "tags"]
Method = Literal["auto", "kpt", "ulr", "plet", "lp-mtc"]
UlrVariant = Literal["cosine", "l2", "kpt", "nli"]

_TEMPLATES = {
    "intent": "[ Topic : {mask} ] {text}",
    "topic": "[ Topic : {mask} ] {text}",
    "sentiment": "{text} All in all, it was {mask}.",
    "entity": "t3",
}
_OWN_METHODS = {"entity": ("plet",), "tags": ("lp-mtc",)}
_HYPOTHESES = {
    "intent": "This request is about {}.",
    "topic": "This text is about {}.",
    "sentiment": "The sentiment is {}.",
}


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    task: Task = "intent"
    """What the labels are. It picks the template, and what `auto` combines."""
    method: Method = "auto"
    """`auto` combines what suits the data; each of the others is that method alone."""
    ulr: UlrVariant = "cosine"
    """What ULR refines: embeddings (`cosine`, `l2`) or one encoder's scores (`kpt`, `nli`)."""
    augment: tuple[str, ...] = ()
    """ULR's augmented categories, which soak up texts that belong to no label."""
    templates: tuple[str, ...] = ()
    """KPT's or PLET's templates, each with {text} and {mask}. Several are averaged."""
    expand: bool = True
    """Whether KPT or PLET adds label words of its own to the names and the user's words."""
    tune: bool | None = None
    """Whether `auto` tunes the first encoder. Unset: for tags, or 20 labels of 3 examples."""
    glossary: tuple[str, ...] = ()
    """Glossaries, which show self-supervised PLET names and their types."""
    encoders: tuple[str, ...] = Field(
        ("sentence-transformers/all-mpnet-base-v2", "intfloat/e5-small-v2"), min_length=1
    )
    """Sentence encoders. `auto` reads them all; the other methods predict with the first."""
    masked_lm: str = "FacebookAI/roberta-base"
    """The model that fills the masks of KPT, PLET and LP-MTC."""
    nli_model: str = "cross-encoder/nli-deberta-v3-small"
    """The cross-encoder for `ulr="nli"`."""
    threshold: float = Field(0.5, ge=0, le=1)
    """A text whose `in_scope` is below this is abstained on. A tag is on from this score up."""

    @field_validator("augment", "templates", "encoders", "glossary", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [str(item) for item in value] if isinstance(value, list | tuple) else [str(value)]

    @field_validator("masked_lm", "nli_model", mode="before")
    @classmethod
    def _name_or_path(cls, value: Any) -> str:
        return str(value)

    @classmethod
    def checked(cls, **options: Any) -> Self:
        """Settings from a user, for whom None means the default."""
        try:
            settings = cls(**{key: value for key, value in options.items() if value is not None})
        except ValidationError as error:
            raise UserError(cls._explain(error.errors()[0])) from None
        settings._check_task()
        for key in ("ulr", "augment"):
            if key in settings.model_fields_set and settings.method != "ulr":
                raise UserError(f"'{key}' is a setting of the method ulr. Add --method ulr.")
        if settings.tune and settings.method != "auto":
            raise UserError("Only the method auto tunes the encoder. Leave out --tune.")
        for name in (*settings.encoders, settings.masked_lm, settings.nli_model):
            if name.startswith((".", "/", "~")):
                model_folder(name)
        if settings.method == "ulr" and settings.ulr != "kpt" and settings.templates:
            raise UserError("Templates are for KPT. Add --ulr kpt, or leave them out.")
        return settings

    def _check_task(self) -> None:
        methods = ("auto", *_OWN_METHODS.get(self.task, ("kpt", "ulr")))
        if self.method not in methods:
            raise UserError(
                f"The method {self.method} is not for the task {self.task}. "
                f"Choose {' or '.join(methods)}, or another --task."
            )
        if self.templates and self.task == "tags":
            raise UserError("Tags take no template. Leave it out.")
        if (self.glossary or (self.templates and self.task == "entity")) and self.method != "plet":
            key = "glossary" if self.glossary else "template"
            raise UserError(f"Here a {key} is for PLET. Add --task entity --method plet.")
        if self.tune and self.task == "entity":
            raise UserError("For entities, only --method plet tunes a model. Leave out --tune.")
        for template in self.cloze_templates if self.templates else ():
            check_template(template, entity=self.task == "entity")

    @classmethod
    def _explain(cls, problem: Any) -> str:
        key, value = str(problem["loc"][0]), problem["input"]
        if key not in cls.model_fields:
            return f"There is no setting '{key}'.{did_you_mean(key, cls.model_fields)}"
        if problem["type"] == "literal_error":
            choices = get_args(cls.model_fields[key].annotation)
            hint = did_you_mean(str(value), choices)
            return f"'{key}' should be one of {', '.join(choices)}, not '{value}'.{hint}"
        return f"'{key}' cannot be {value!r}: {problem['msg'].lower()}."

    @property
    def cloze_templates(self) -> tuple[str, ...]:
        named = ENTITY_TEMPLATES if self.task == "entity" else {}
        return tuple(named.get(t.lower(), t) for t in self.templates or (_TEMPLATES[self.task],))

    @property
    def hypothesis(self) -> str:
        return _HYPOTHESES[self.task]
