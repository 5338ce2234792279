"""What an agent keeps between turns: the bot as its files now are, and its loaded models."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event, RLock
from typing import TYPE_CHECKING

from kechat.agent.bot import DEFINITIONS, Bot, Stamp, open_bot, stamp
from kechat.agent.classifiers import Classifiers, OnProgress
from kechat.agent.defining import taught_glossary
from kechat.agent.handlers import Handler
from kechat.agent.naming import Namer
from kechat.agent.understanding import Understanding
from kechat.corpus.dialogues import Turn
from kechat.corpus.sources import Source, is_remote
from kechat.errors import UserError
from kechat.progress import log

if TYPE_CHECKING:
    from kechat.generation.generator import Generator

# One for the process: all agents share the classifiers' tokenizers and WordNet's open files, and
# transformers cannot be imported by two threads at once. Decoding and handlers do not hold it.
_LOCK = RLock()
_POLL_SECONDS = 0.02


class Cancelled(Exception):
    """The caller gave up while it waited for its turn."""


@contextmanager
def exclusively(cancel: Event | None = None) -> Iterator[None]:
    while not _LOCK.acquire(timeout=_POLL_SECONDS):
        if cancel and cancel.is_set():
            raise Cancelled
    try:
        yield
    finally:
        _LOCK.release()


class Workings:
    """Call its methods only `exclusively`."""

    def __init__(
        self, name: str | Path | None, handlers: Mapping[str, Handler], glossary: Sequence[Source]
    ) -> None:
        self.handlers, self.given_glossary = handlers, list(map(_located, glossary))
        self._generators: dict[str, Generator] = {}
        self._use(open_bot(name, handlers))

    def _use(self, bot: Bot) -> None:
        self.bot, self.classifiers, self._stamp = bot, Classifiers(bot), stamp(bot.files)
        self._namer: tuple[Stamp, Namer] | None = None

    def refresh(self) -> None:
        """Follow any change to the bot's files."""
        if stamp(self.bot.files) != self._stamp:
            self._use(open_bot(self.bot.source, self.handlers))

    @property
    def namer(self) -> Namer:
        sources, taught = self.given_glossary or self.bot.glossary, self.bot.home / DEFINITIONS
        now = stamp([*sources, taught])
        if not self._namer or self._namer[0] != now:
            glossary = taught_glossary(sources, taught)
            self._namer = now, Namer(glossary, self.classifiers, self.bot.entity_types)
        return self._namer[1]

    def understanding(self, history: Sequence[Turn]) -> Understanding:
        self.refresh()
        return Understanding(self.bot, self.classifiers, self.namer, history)

    def generator(self, model: str, on_progress: OnProgress | None = None) -> "Generator":
        if model not in self._generators:
            if on_progress:
                on_progress(f"Loading {Path(model).name}")
            from kechat.generation.generator import Generator

            generator = Generator(model, notes=False)
            generator.load()
            if not generator.takes_notes and self.given_glossary:
                log.warning("%s was trained with `notes: none`, so it gets no notes.", model)
            self._generators[model] = generator
        return self._generators[model]


def _located(source: Source) -> Source:
    if is_remote(source):
        return source
    if not (path := Path(source).expanduser()).exists():
        raise UserError(f"{source}: no such file.")
    return path.absolute()
