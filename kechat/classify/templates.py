"""Cloze templates: fixed words around a text and a mask."""

import re
from collections.abc import Callable, Sequence
from itertools import count

from kechat.errors import UserError

TEXT, MASK = "{text}", "{mask}"
ENTITY = "{entity}"
HIDDEN = "{hidden}"  # the mention under a name that says nothing, there and in the text
SOFT = "{soft}"  # a token that is trained
_SLOT = re.compile(r"(\{\w*\})")

ENTITY_TEMPLATES = {
    "t1": "{text} {entity} is {mask}.",
    "t2": "{text} {entity} is a {mask}.",
    "t3": "{text} In this sentence, {entity} is a {mask}.",
    "soft": "{text} {soft} {entity} {soft} {soft} {mask}",
}


def check_template(template: str, *, entity: bool = False) -> None:
    slots = sorted(slot for slot in _SLOT.findall(template) if not (entity and slot == SOFT))
    if entity and slots not in ([ENTITY, MASK, TEXT], [HIDDEN, MASK, TEXT]):
        raise UserError(
            f"The template '{template}' should be one of {', '.join(ENTITY_TEMPLATES)}, or hold "
            f"{TEXT}, {ENTITY} and {MASK} once each, as in '{ENTITY_TEMPLATES['t2']}'"
        )
    if not entity and slots != [MASK, TEXT]:
        raise UserError(
            f"The template '{template}' should hold {TEXT} once, {MASK} once and no other slot, "
            f"as in '{TEXT} It was {MASK}.'"
        )


class Template:
    """A template as token ids. A text joins it as ids too, so it cannot spell a slot or a mask."""

    def __init__(
        self, template: str, encode: Callable[[str], list[int]], mask: int, first_soft: int
    ) -> None:
        before, after = template.split(TEXT)
        self.space_before_text = " " if before.endswith(" ") else ""
        soft = count(first_soft)

        def ids(part: str) -> list[int] | None:
            if part in (ENTITY, HIDDEN):
                return None
            if part in (MASK, SOFT):
                return [mask if part == MASK else next(soft)]
            # The space before a slot belongs to the first token of what fills it.
            return encode(part.rstrip(" "))

        self._sides = [[ids(part) for part in _SLOT.split(side)] for side in (before, after)]

    def __len__(self) -> int:
        return sum(map(len, self.sides()))

    def sides(self, entity: Sequence[int] = ()) -> list[list[int]]:
        """What comes before the text, and what comes after it."""
        return [
            [index for part in side for index in (entity if part is None else part)]
            for side in self._sides
        ]

    def wrap(self, text: Sequence[int]) -> list[int]:
        before, after = self.sides()
        return [*before, *text, *after]
