"""A bot file's routes, checked against the rest of the bot."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, product

from kechat.agent import asking
from kechat.agent.document import Document, Keys
from kechat.agent.handlers import CONTEXT, Handler, objection, parameters
from kechat.agent.schema import TASKS, Generate, Route, When
from kechat.agent.templates import placeholders
from kechat.errors import UserError, did_you_mean

Labels = Mapping[str, Sequence[str]]  # by task

ANY_TYPE = ("known", "unknown", "any")
NOT_UNDERSTOOD = "Sorry, I didn't understand that."

_SECTIONS = {task: section for section, task in TASKS.items()}
_CONDITIONS = {"intent": "intent", "topic": "topic", "tag": "tags", "tags": "tags"}


@dataclass(frozen=True)
class Rule:
    name: str
    route: Route
    needs: tuple[str, ...] = ()  # placeholders that a turn must fill for the route to match
    wants: tuple[str, ...] = ()  # those that its handler can do without
    model: str | None = None  # its own

    @property
    def always_answers(self) -> bool:
        """Once its conditions hold. A handler may pass a turn on."""
        return not (self.needs or self.route.call)

    def tasks(self, entity_types: Sequence[str]) -> set[str]:
        """What it may ask of a turn."""
        when, route = self.route.when, self.route
        tasks = {task for key, task in _CONDITIONS.items() if getattr(when, key)}
        tasks |= {when.abstained or "", *self.needs, *self.wants} & {"intent", "topic"}
        asked = [asking.kind_of(key, ask, entity_types) for key, ask in route.ask.items()]
        typed = {*when.mention, *self.needs, *self.wants, *asked}.intersection(entity_types)
        if typed or (route.generate and route.generate.name_notes):
            tasks.add("entity")
        return tasks


def read_rules(
    document: Document,
    routes: Sequence[Route],
    labels: Labels,
    handlers: Mapping[str, Handler] | None,
    *,
    has_model: bool,
) -> list[Rule]:
    """The last one answers every turn. With `handlers` as None, calls are left unchecked."""
    rules: list[Rule] = []
    for place, route in enumerate(routes):
        reader = _RouteReader(document, ("routes", place), route, labels)
        rule = reader.rule(handlers)
        if (earlier := _shadow(rule, rules)) is not None:
            raise reader.error(
                (),
                "this route can never match: the one on line "
                f"{document.line(('routes', earlier))} takes its turns first. Move it above that.",
            )
        rules.append(_named_apart(rule, rules))
    if not any(rule.always_answers and rule.route.when == When() for rule in rules):
        talks = has_model or not routes
        last = Route(generate=Generate()) if talks else Route(say=(NOT_UNDERSTOOD,))
        rules.append(_named_apart(Rule("generate" if talks else "fallback", last), rules))
    return rules


def _named_apart(rule: Rule, earlier: Sequence[Rule]) -> Rule:
    taken = {other.name for other in earlier}
    names = (rule.name if number == 1 else f"{rule.name} {number}" for number in count(1))
    return replace(rule, name=next(name for name in names if name not in taken))


@dataclass(frozen=True)
class _RouteReader:
    document: Document
    keys: Keys
    route: Route
    labels: Labels

    def error(self, keys: Keys, message: str) -> UserError:
        return self.document.error((*self.keys, *keys), message)

    def rule(self, handlers: Mapping[str, Handler] | None) -> Rule:
        route, when = self.route, self.route.when
        if sum(map(bool, (route.say, route.call, route.generate))) != 1:
            raise self.error((), "a route takes exactly one of 'say', 'call' and 'generate'.")
        self._check_conditions()
        self._check_questions()
        needs = self._placeholders()
        wants: list[str] = []
        if route.call and handlers is not None:
            for name, is_required in self._parameters(route.call, handlers).items():
                (needs if is_required else wants).append(name)
        conditions = [when.intent, when.topic, when.tag, *zip(when.tags), when.mention]
        conditions.append((f"unsure {when.abstained}",) if when.abstained else ())
        name = "+".join("|".join(names) for names in conditions if names)
        action = "generate" if route.generate else route.call or "say"
        return Rule(route.name or name or action, route, tuple(needs), tuple(wants), self._model())

    def _check_conditions(self) -> None:
        when = self.route.when
        for key, task in (*_CONDITIONS.items(), ("mention", "entity")):
            known = [*self.labels.get(task, ()), *(ANY_TYPE if key == "mention" else ())]
            for name in getattr(when, key):
                if name not in known:
                    hint = did_you_mean(name, known) or f" Add it under '{_SECTIONS[task]}:'."
                    kinds = _SECTIONS[task].replace("_", " ")
                    raise self.error(("when", key), f"'{name}' is not one of the {kinds}.{hint}")
        if when.abstained and when.abstained not in self.labels:
            raise self.error(("when",), f"this bot has no {when.abstained}s to abstain on.")
        if when.abstained and getattr(when, when.abstained):
            raise self.error(
                ("when",), f"this route can never match: its {when.abstained} is sure and unsure."
            )

    def _check_questions(self) -> None:
        kinds = [*asking.KINDS, *self.labels.get("entity", ())]
        for key, ask in self.route.ask.items():
            if ask.like and ask.like not in kinds:
                raise self.error(
                    ("ask", key, "like"),
                    f"'like' should be one of {', '.join(kinds)}, not '{ask.like}'.",
                )

    @property
    def _fillable(self) -> list[str]:
        choices = [task for task in ("intent", "topic") if task in self.labels]
        return [*choices, "mention", "definition", *self.labels.get("entity", ())]

    def _placeholders(self) -> list[str]:
        route = self.route
        names = placeholders(route.generate.notes if route.generate else route.say)
        for name in names:
            if name not in (known := [*route.ask, *self._fillable]):
                hint = did_you_mean(name, known) or " Ask for it, or double the braces."
                keys = ("generate", "notes") if route.generate else ("say",)
                raise self.error(keys, f"nothing fills {{{name}}}.{hint}")
        return [name for name in names if name not in route.ask]

    def _parameters(self, name: str, handlers: Mapping[str, Handler]) -> dict[str, bool]:
        """Those that a turn fills as it does placeholders."""
        if name not in handlers:
            hint = did_you_mean(name, handlers) or " Define it, and pass --handlers FILE.py."
            raise self.error(("call",), f"there is no handler '{name}'.{hint}")
        if reason := objection(handlers[name], [*self.route.ask, *CONTEXT, *self._fillable]):
            raise self.error(("call",), f"the handler '{name}' {reason}.")
        fillable = set(self._fillable) - {*self.route.ask, *CONTEXT}
        return {key: must for key, must in parameters(handlers[name]).items() if key in fillable}

    def _model(self) -> str | None:
        generate = self.route.generate or Generate()
        if not generate.adapter:
            keys = (*self.keys, "generate", "model")
            return generate.model and self.document.model(keys, generate.model)
        if generate.model:
            raise self.error(("generate",), "an adapter names its own model. Leave out 'model'.")
        folder = self.document.existing((*self.keys, "generate", "adapter"), generate.adapter)
        if not (folder and (folder / "adapter_config.json").exists()):
            raise self.error(("generate", "adapter"), f"{folder} has no adapter. Use 'model'.")
        return str(folder)


def _shadow(rule: Rule, earlier: Sequence[Rule]) -> int | None:
    """The last of the earlier rules that, between them, take every turn that this one would."""
    when, last = rule.route.when, 0
    ways = (zip(names) if names else [()] for names in (when.intent, when.topic, when.tag))
    for intent, topic, tag in product(*ways):
        way = when.model_copy(update={"intent": intent, "topic": topic, "tags": when.tags + tag})
        takers = (
            place
            for place, other in enumerate(earlier)
            if other.always_answers and _implies(way, other.route.when)
        )
        if (taker := next(takers, None)) is None:
            return None
        last = max(last, taker)
    return last


def _implies(narrow: When, wide: When) -> bool:
    def within(names: Sequence[str], allowed: Sequence[str]) -> bool:
        return not allowed or (bool(names) and set(names) <= set(allowed))

    # Only a route with an intent sees a name from an earlier turn.
    sees_as_much = not wide.mention or bool(wide.intent) or not narrow.intent
    return (
        within(narrow.intent, wide.intent)
        and within(narrow.topic, wide.topic)
        and (not wide.tag or not set(wide.tag).isdisjoint(narrow.tags))
        and set(wide.tags) <= set(narrow.tags)
        and (within(narrow.mention, wide.mention) or bool(narrow.mention and "any" in wide.mention))
        and sees_as_much
        and wide.abstained in (None, narrow.abstained)
    )
