"""From a turn to the routes that match it, best first."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from kechat.agent import asking
from kechat.agent.asking import Question
from kechat.agent.records import Name
from kechat.agent.rules import ANY_TYPE, Rule
from kechat.agent.schema import When
from kechat.agent.understanding import Understanding
from kechat.knowledge.words import STOP_WORDS, keys

_SHORT_ANSWER_WORDS = 8
_BARE_NAME_WORDS = 3


@dataclass(frozen=True)
class Match:
    rule: Rule
    values: dict[str, str]
    question: Question | None = None  # if the route must ask before it can answer


def matches(turn: Understanding, waiting: Question | None) -> Iterator[Match]:
    """The route that was waiting for this turn, if it is the answer, and then the others."""
    answered = _resumed(turn, waiting) if waiting else None
    if answered:
        yield answered
    for rule in turn.bot.rules:
        if not (answered and rule is answered.rule) and _holds(rule.route.when, turn):
            look_back = bool(rule.route.when.intent)
            found = {key: _value(key, rule, turn, look_back) for key in rule.needs + rule.wants}
            if all(found[key] for key in rule.needs):
                yield _completed(rule, turn, {key: one for key, one in found.items() if one})


def _holds(when: When, turn: Understanding) -> bool:
    """The cheaper conditions come first, and spare the others when they fail."""
    return (
        (not when.intent or turn.sure("intent") in when.intent)
        and (not when.abstained or turn.sure(when.abstained) is None)
        and (not when.mention or bool(_mentioned(when.mention, turn, bool(when.intent))))
        and (not when.topic or turn.sure("topic") in when.topic)
        and (not when.tag or any(tag in turn.tags for tag in when.tag))
        and all(tag in turn.tags for tag in when.tags)
    )


def _mentioned(kinds: tuple[str, ...], turn: Understanding, look_back: bool) -> list[Name]:
    names = turn.names(typed=not set(kinds) <= set(ANY_TYPE), look_back=look_back)
    return [
        name
        for name in names
        if {"any", "known" if name.definition else "unknown", name.type}.intersection(kinds)
    ]


def _value(key: str, rule: Rule, turn: Understanding, look_back: bool) -> str | None:
    """What fills a placeholder. {mention} and {definition} are of the name that `when` matched."""
    if key in turn.bot.entity_types:
        names = _mentioned((key,), turn, look_back)
    elif key in ("intent", "topic"):
        return turn.sure(key)
    else:
        names = _mentioned(rule.route.when.mention or ("any",), turn, look_back)
    if key == "definition" or "definition" in rule.needs:
        names = [name for name in names if name.definition]
    if not names:
        return None
    return names[0].definition if key == "definition" else names[0].term or names[0].text


def _given(key: str, rule: Rule, turn: Understanding, values: dict[str, str]) -> str | None:
    """An asked-for value, if the turn plainly has one that no other key has taken."""
    ask = rule.route.ask[key]
    kind = asking.kind_of(key, ask, turn.bot.entity_types)
    if asking.has_a_form(kind):
        return asking.spelled_value(turn.text, kind, ask.choices, values.values())
    if kind == "text":
        return None
    names = _mentioned(("any" if kind == "name" else kind,), turn, bool(rule.route.when.intent))
    free = {name.term or name.text for name in names} - set(values.values())
    return free.pop() if len(free) == 1 else None


def _completed(rule: Rule, turn: Understanding, values: dict[str, str]) -> Match:
    """A value is taken unasked only if it can belong to no other open key."""
    types = turn.bot.entity_types
    missing = {
        key: (asking.kind_of(key, ask, types).replace("code", "number"), ask.choices)
        for key, ask in rule.route.ask.items()
        if key not in values
    }
    for key, form in missing.items():
        if list(missing.values()).count(form) == 1 and (value := _given(key, rule, turn, values)):
            values = values | {key: value}
    key_to_ask = next((key for key in missing if key not in values), None)
    return Match(rule, values, Question(rule.name, key_to_ask, values) if key_to_ask else None)


def _resumed(turn: Understanding, question: Question) -> Match | None:
    """None if the user has changed the subject. If the value is missing, it asks once more."""
    rule = next((rule for rule in turn.bot.rules if rule.name == question.route), None)
    is_stale = not (rule and question.key in rule.route.ask and {*rule.needs} <= {*question.values})
    if not rule or is_stale:  # the bot file was edited in between
        return None
    kind = asking.kind_of(question.key, rule.route.ask[question.key], turn.bot.entity_types)
    value, words = _given(question.key, rule, turn, {}), len(keys(turn.text))
    is_question = asking.is_question(turn.text)
    is_plain_answer = value and words <= _SHORT_ANSWER_WORDS and not is_question
    if not is_plain_answer:
        has_moved_on = _has_another_intent(turn, rule) or (is_question and not _fits(kind, value))
        if has_moved_on or (asking.gives_up(turn.text) and not value):
            return None
    if not value and kind == "text":
        value = turn.text
    elif not (value or asking.has_a_form(kind)):
        value = _untyped_name(turn)
    if value:
        return _completed(rule, turn, question.values | {question.key: value})
    if question.repeated:
        return None
    return Match(rule, question.values, replace(question, repeated=True))


def _untyped_name(turn: Understanding) -> str | None:
    """An answer that is just a name gives the name finder and the typer little to go by."""
    words, names = keys(turn.text), turn.names(typed=False)
    is_bare = 0 < len(words) <= _BARE_NAME_WORDS and STOP_WORDS.isdisjoint(words)
    if is_bare and not any(name.term for name in names):
        return turn.text.rstrip(".!?")
    return names[0].term or names[0].text if len(names) == 1 else None


def _fits(kind: str, value: str | None) -> bool:
    """ "Is it 4172?" answers a question; "What is Brelvo?" asks one."""
    return bool(value) and asking.has_a_form(kind)


def _has_another_intent(turn: Understanding, rule: Rule) -> bool:
    routed = {intent for other in turn.bot.rules for intent in other.route.when.intent}
    others = routed - set(rule.route.when.intent)
    return bool(others) and turn.sure("intent") in others
