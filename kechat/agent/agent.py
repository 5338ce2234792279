"""`Agent`: one turn from text to reply."""

import copy
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import Any, Self

from kechat.agent import defining, teaching
from kechat.agent.asking import Question
from kechat.agent.handlers import Handler, call, parameters, read_handlers
from kechat.agent.records import Analysis, Response
from kechat.agent.routing import Match, matches
from kechat.agent.rules import Rule
from kechat.agent.schema import DEFAULT_MODEL, Generate
from kechat.agent.templates import filled
from kechat.agent.understanding import Understanding
from kechat.agent.workings import Cancelled, Workings, exclusively
from kechat.corpus.dialogues import Turn
from kechat.corpus.sources import Source, source_list
from kechat.errors import UserError
from kechat.generation.records import Guess, Messages, history_of
from kechat.models.hub import is_path, model_folder
from kechat.progress import log

OnText = Callable[[str], None]

_WARM_UP = "Have you met Zorvan Quell in Paris?"


class Agent:
    """A bot, ready to talk. It follows edits to its files, and may be called from any thread.

    >>> Agent("shop").reply("When do you open?").reply
    'We are open from nine to six.'
    """

    def __init__(
        self,
        bot: str | Path | None = None,
        *,
        handlers: Mapping[str, Handler] | str | Path | None = None,
        glossary: Source | Sequence[Source] = (),
        model: str | Path | None = None,
        notes: bool = True,
    ) -> None:
        """`bot` is a bot file, its folder or a model; None is the example bot.

        `handlers` are functions by name, or a Python file of them. `glossary` and `model` take the
        place of the bot's own, and `notes=False` withholds all notes.
        """
        self._workings = Workings(bot, read_handlers(handlers), source_list(glossary))
        self._model = _checked(model) if model else None
        self._gives_notes = notes

    @property
    def name(self) -> str:
        return self._workings.bot.name

    @property
    def source(self) -> str:
        """What to pass to `Agent` to get this bot again, from any folder."""
        return self._workings.bot.source

    @property
    def intents(self) -> list[str]:
        task = self._workings.bot.tasks.get("intent")
        return list(task.names) if task else []

    @property
    def model(self) -> str | None:
        """The reply model. None for a bot that has only fixed answers and handlers."""
        bot = self._workings.bot
        return self._model or bot.model or next((r.model for r in bot.rules if r.model), None)

    def with_model(self, model: str | Path) -> Self:
        """The same bot, with another model on every route. Teaching either one teaches both."""
        other = copy.copy(self)
        other._model = _checked(model)
        return other

    def load(self, on_progress: Callable[[str], None] | None = None) -> None:
        """Load and fit what the routes need, which otherwise happens at first use."""
        workings = self._workings
        with exclusively():
            turn = workings.understanding([Turn("user", _WARM_UP)])
        bot = turn.bot
        needed = {task for rule in bot.rules for task in rule.tasks(bot.entity_types)}
        for kind in filter(needed.__contains__, bot.tasks):
            with exclusively():
                workings.classifiers.get(kind, on_progress)
                _compute(turn, kind)
        for rule in filter(lambda rule: rule.route.generate, bot.rules):
            with exclusively():
                workings.generator(self._model_of(rule), on_progress)
                turn.notes()

    def analyse(self, messages: Messages) -> Analysis:
        """All that the bot can tell about the last message, whether a route needs it or not."""
        with exclusively():
            turn = self._workings.understanding(_history(messages))
        return _whole(turn)

    def route(self, messages: Messages, *, state: Mapping[str, Any] | None = None) -> str:
        """The name of the route that would be tried first. No handler or reply model runs."""
        with exclusively():
            turn = self._workings.understanding(_history(messages))
            return next(matches(turn, Question.of(state))).rule.name

    def reply(
        self,
        messages: Messages,
        *,
        state: Mapping[str, Any] | None = None,
        on_text: OnText | None = None,
        cancel: Event | None = None,
        vary: bool = False,
        route: str | None = None,
    ) -> Response:
        """Answer a text, or `role` and `content` messages. `state` is the last response's.

        `on_text` gets the reply as it comes, setting `cancel` ends it, and `vary` samples it. With
        `route`, the routes before that one are passed over, and their handlers do not run.
        """
        history = _history(messages)
        try:
            with exclusively(cancel):
                turn = self._workings.understanding(history)
            with turn.timing("total"):
                for match in _one_at_a_time(matches(turn, Question.of(state)), cancel):
                    if (
                        route not in (None, match.rule.name)
                        and match.rule is not turn.bot.rules[-1]
                    ):
                        continue
                    if match.rule.route.generate and not match.question:
                        response = self._generate(match, turn, on_text, cancel, vary)
                        break
                    if (text := self._fixed_answer(match, turn)) is not None:
                        if on_text:
                            on_text(text)
                        waiting = match.question.as_state() if match.question else {}
                        response = Response(text, match.rule.name, state=waiting)
                        break
        except Cancelled:
            return Response("", "", state=dict(state or {}), cancelled=True)
        return replace(response, analysis=turn.so_far(), timings=turn.timings)

    def guess(self, text: str, term: str) -> Guess:
        """The reply model's own definition and hypernym for `term`, going by `text` alone."""
        if not self.model:
            raise UserError("This bot has no reply model to guess with. Give it a `model:`.")
        with exclusively():
            return self._workings.generator(self.model).guess(text, term)

    def define(self, term: str, definition: str) -> Path:
        """Add a term to the glossary, or change its definition. Returns the file that has it."""
        with exclusively():
            self._workings.refresh()
            workings = self._workings
            return defining.define(workings.bot, term, definition, workings.given_glossary)

    def teach(self, text: str, intent: str) -> None:
        """Make `text` an example of `intent`, and of no other, and refit."""
        with exclusively():
            self._workings.refresh()
            teaching.teach(self._workings.bot, text, intent)
            self._workings.refresh()
            self._workings.classifiers.get("intent", log.debug)

    def _model_of(self, rule: Rule) -> str:
        return self._model or rule.model or self._workings.bot.model or DEFAULT_MODEL

    def _fixed_answer(self, match: Match, turn: Understanding) -> str | None:
        route = match.rule.route
        if match.question:
            return route.ask[match.question.key].question
        if not route.call:
            return filled(random.choice(route.say), match.values)
        handler = self._workings.handlers[route.call]
        context: dict[str, Any] = {"text": turn.text, "messages": _messages(turn.history)}
        if "analysis" in parameters(handler):
            context["analysis"] = _whole(turn)
        with turn.timing("handler"):
            return call(route.call, handler, match.values, context)

    def _generate(
        self,
        match: Match,
        turn: Understanding,
        on_text: OnText | None,
        cancel: Event | None,
        vary: bool,
    ) -> Response:
        wishes = match.rule.route.generate or Generate()
        with exclusively(cancel):
            generator = self._workings.generator(self._model_of(match.rule))
            notes = []
            if self._gives_notes and generator.takes_notes:
                notes += turn.notes() if wishes.name_notes else []
                notes += [filled(note, match.values) for note in wishes.notes]
        instructions = turn.bot.instructions if wishes.instructions is None else wishes.instructions
        system = [Turn("system", instructions)] if generator.is_chat_model else []
        messages = _messages([*system, *turn.history])
        with turn.timing("generate"):
            answer = generator.reply(
                messages, notes=notes, on_text=on_text, cancel=cancel, vary=vary
            )
        return Response(
            answer.reply,
            match.rule.name,
            answer.notes,
            cancelled=bool(cancel and cancel.is_set()),
            truncated=answer.truncated,
            generated=True,
        )


def _checked(model: str | Path) -> str:
    is_local = is_path(model) or Path(model).exists()
    return str(model_folder(model).resolve()) if is_local else str(model)


def _history(messages: Messages) -> list[Turn]:
    history = history_of(messages)
    if history[-1].role != "user":
        raise UserError("The last message is empty, or not the user's. Type something to reply to.")
    return history


def _messages(history: Sequence[Turn]) -> list[dict[str, str]]:
    return [{"role": turn.role, "content": turn.content} for turn in history]


def _one_at_a_time(found: Iterator[Match], cancel: Event | None) -> Iterator[Match]:
    """Finding a match holds the lock; acting on it does not."""
    while True:
        with exclusively(cancel):
            match = next(found)
        if cancel and cancel.is_set():
            raise Cancelled
        yield match


def _compute(turn: Understanding, kind: str) -> object:
    if kind == "entity":
        return turn.names(typed=True)
    return turn.tags if kind == "tags" else turn.choice(kind)


def _whole(turn: Understanding) -> Analysis:
    """The lock is given up between the parts, so that a reply need not wait for them all."""
    for kind in dict.fromkeys([*turn.bot.tasks, "entity"]):
        with exclusively():
            _compute(turn, kind)
    return turn.so_far()
