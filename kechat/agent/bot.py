"""Finding a bot, and reading and checking its file. Nothing here loads a model."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from kechat.agent.document import Document
from kechat.agent.example import BOT_FILE, data_folder, personal_example
from kechat.agent.explaining import explained
from kechat.agent.handlers import Handler
from kechat.agent.rules import Rule, read_rules
from kechat.agent.schema import DEFAULT_MODEL, FORMAT_VERSION, TASKS, BotSpec
from kechat.agent.tasks import Task
from kechat.cache import content_key
from kechat.corpus.sources import Source, is_remote
from kechat.errors import UserError
from kechat.models import run_folder
from kechat.models.hub import is_path

DEFINITIONS = "definitions.csv"
REFINEMENT = "refinement.json"

_MODEL_FILES = ("config.json", "adapter_config.json", run_folder.RECORD)

Stamp = tuple[tuple[int, int, int] | None, ...]


@dataclass(frozen=True)
class Bot:
    source: str  # the bot file or the model, as it is found from any folder
    name: str
    document: Document | None  # None for a bare model
    home: Path  # where what it is taught is kept
    model: str | None  # None if no route generates
    instructions: str
    glossary: list[Source]
    tasks: dict[str, Task]
    rules: list[Rule]

    @property
    def entity_types(self) -> list[str]:
        return self.tasks["entity"].names if "entity" in self.tasks else []

    @property
    def files(self) -> list[Path]:
        """Those whose change makes it another bot, its glossary apart."""
        tasks = self.tasks.values()
        named = [path for task in tasks for path in (task.train, task.unlabelled, task.saved)]
        own = [Path(self.source), self.home / REFINEMENT] if self.document else []
        return own + [path for path in named if path]


def stamp(files: Iterable[Source]) -> Stamp:
    """A value that changes when one of the files does."""
    states = (path.stat() if path.exists() else None for path in map(Path, files))
    return tuple(state and (state.st_mtime_ns, state.st_size, state.st_ino) for state in states)


def open_bot(name: str | Path | None, handlers: Mapping[str, Handler] | None) -> Bot:
    """A bot file, its folder or a model. None is the user's own copy of the example."""
    path = personal_example() if name is None else Path(name).expanduser()
    if (path / BOT_FILE).is_file():
        path /= BOT_FILE
    if path.suffix.lower() in (".yaml", ".yml") and not path.is_dir():
        return read_bot(Document.read(path), handlers)
    if path.is_file():
        raise UserError(f"{name} is not a bot file. Name a .yaml file, or a model's folder.")
    if path.is_dir() and not any((path / file).exists() for file in _MODEL_FILES):
        raise UserError(
            f"{name} has no {BOT_FILE}, and is not a model folder. `kechat init DIR` makes a bot."
        )
    if is_path(str(name)) and not path.exists():
        raise UserError(f"{name}: no such folder.")
    return _bare(str(path.resolve()) if path.exists() else path.as_posix())


def _bare(model: str) -> Bot:
    name = Path(model).name
    home = data_folder() / "models" / f"{name}-{content_key(model)[:8]}"
    rules = read_rules(Document("", Path(model)), [], {}, None, has_model=True)
    return Bot(model, name, None, home, model, "", _own_glossary(model), {}, rules)


def read_bot(document: Document, handlers: Mapping[str, Handler] | None) -> Bot:
    spec = _spec(document)
    sections = {section: getattr(spec, section) for section in TASKS}
    read = (Task.read(document, section, one) for section, one in sections.items() if one)
    tasks = {task.kind: task for task in read if task.names}
    labels = {kind: task.names for kind, task in tasks.items()}
    rules = read_rules(document, spec.routes, labels, handlers, has_model=bool(spec.model))
    model = document.model(("model",), spec.model) if spec.model else None
    if not model and any(rule.route.generate and not rule.model for rule in rules):
        model = DEFAULT_MODEL
    glossary: list[Source] = [
        name if is_remote(name) else str(document.existing(("glossary", place), name))
        for place, name in enumerate(spec.glossary)
    ]
    path = document.path.absolute()
    path = path.parent.resolve() / path.name  # a link's neighbours are the bot's files
    return Bot(
        source=str(path),
        name=spec.name or (path.parent.name if path.name == BOT_FILE else path.stem),
        document=document,
        home=path.parent,
        model=model,
        instructions=spec.instructions,
        glossary=glossary or _own_glossary(model),
        tasks=tasks,
        rules=rules,
    )


def _spec(document: Document) -> BotSpec:
    if not isinstance(document.data, dict):
        raise UserError(f"{document.path} should hold keys and values, such as `intents:`.")
    if {"data", "objectives"} & document.data.keys():
        raise UserError(f"{document.path} is a training recipe. Name its run, or a bot file.")
    version = str(document.data.get("format_version"))
    if version.isdecimal() and int(version[:9]) > FORMAT_VERSION:
        raise document.error(
            ("format_version",), f"this kechat reads up to version {FORMAT_VERSION}. Upgrade it."
        )
    try:
        return BotSpec.model_validate(document.data)
    except ValidationError as error:
        raise explained(error, document) from None


def _own_glossary(model: str | None) -> list[Source]:
    copy = Path(model or "", run_folder.GLOSSARY)
    return [copy] if copy.is_absolute() and copy.exists() else []
