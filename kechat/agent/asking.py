"""Finding an asked-for value in what the user typed, and remembering an open question."""

import re
from collections.abc import Collection, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from kechat.agent.schema import Ask
from kechat.knowledge.words import UNSPACED, keys, word_set

KINDS = ("code", "number", "email", "name", "text")
STATE_VERSION = 1

_PATTERNS = {
    "code": re.compile(r"(?<![\w-])(?=[\w-]{0,40}\d)\w[\w-]{0,40}(?![\w-])(?<!-)"),
    "number": re.compile(r"(?<![\w.,-])-?\d{1,15}(?:[.,]\d{1,15}){0,5}(?![\w-])"),
    "email": re.compile(r"(?<![\w.+-])[\w.+-]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"),
}
_KIND_BY_LAST_WORD = {
    **dict.fromkeys(["number", "id", "code", "reference"], "code"),
    **dict.fromkeys(["amount", "count", "quantity"], "number"),
    "email": "email",
}
_NOT_A_CODE = re.compile(r"\d{1,2}(st|nd|rd|th|am|pm)|\d+-?(k?g|ml|days?|weeks?)", re.IGNORECASE)
_SHORTEST_CODE = 3  # within a sentence, where "2" is more likely a quantity
_GIVES_UP = re.compile(
    r"((oh|ok|actually|sorry) )*(never ?mind|nvm|cancel|stop|forget (it|that)|no thanks"
    r"|(i )?(don'?t|do not) (know|have|remember)\b.*)( (it|that|then|thanks))*"
)
_OPENS_A_QUESTION = word_set("what what's whats when where why who how which do does are is can")


@dataclass(frozen=True)
class Question:
    """What a route has asked and waits for."""

    route: str
    key: str
    values: dict[str, str]  # those that it has already
    repeated: bool = False

    def as_state(self) -> dict[str, Any]:
        return {"format_version": STATE_VERSION, "question": asdict(self)}

    @classmethod
    def of(cls, state: Mapping[str, Any] | None) -> "Question | None":
        """A state that this version cannot read holds no question."""
        try:
            is_known = state and state["format_version"] == STATE_VERSION
            return cls(**state["question"]) if state and is_known else None
        except (KeyError, TypeError):
            return None


def kind_of(key: str, ask: Ask, entity_types: Collection[str]) -> str:
    if ask.choices:
        return "choice"
    if ask.like or key in entity_types:
        return ask.like or key
    return _KIND_BY_LAST_WORD.get("".join(keys(key)[-1:]), "text")


def has_a_form(kind: str) -> bool:
    """Whether `spelled_value` can tell such a value from other words."""
    return kind == "choice" or kind in _PATTERNS


def spelled_value(
    text: str, kind: str, choices: Collection[str], taken: Collection[str] = ()
) -> str | None:
    """The text's one value of this kind, if it has exactly one that is not `taken`."""
    words = keys(text)
    if kind == "choice":
        said = f" {' '.join(words)} "
        found = [choice for choice in choices if f" {' '.join(keys(choice))} " in said]
        found = [one for one in found if not any(one != other and one in other for other in found)]
    else:
        text = re.sub(f"[{UNSPACED}]", " ", text)  # such words touch the value, with no space
        found = _PATTERNS[kind].findall(
            text if kind == "email" else _PATTERNS["email"].sub("", text)
        )
    if kind == "code" and len(words) > 2:
        found = [f for f in found if len(f) >= _SHORTEST_CODE and not _NOT_A_CODE.fullmatch(f)]
    distinct = set(found) - set(taken)
    return distinct.pop() if len(distinct) == 1 else None


def gives_up(text: str) -> bool:
    return bool(_GIVES_UP.fullmatch(" ".join(keys(text))))


def is_question(text: str) -> bool:
    words = keys(text)
    return len(words) > 1 and (text.endswith("?") or words[0] in _OPENS_A_QUESTION)
