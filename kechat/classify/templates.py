"""Cloze templates: fixed words around a text and a mask."""

import re
from collections.abc import Callable, Sequence

from kechat.errors import UserError

TEXT, MASK = "{text}", "{mask}"
_SLOT = re.compile(r"(\{\w*\})")


def check_template(template: str) -> None:
    if sorted(_SLOT.findall(template)) != [MASK, TEXT]:
        raise UserError(
            f"The template '{template}' should hold {TEXT} once, {MASK} once and no other slot, "
            f"as in '{TEXT} It was {MASK}.'"
        )


class Template:
    """A template as token ids. A text joins it as ids too, so it cannot spell a slot or a mask."""

    def __init__(self, template: str, encode: Callable[[str], list[int]], mask: int) -> None:
        before, after = template.split(TEXT)
        self.space_before_text = " " if before.endswith(" ") else ""

        def ids(side: str) -> list[int]:
            # The space before a slot belongs to the first token of what fills it.
            left, slot, right = side.partition(MASK)
            return [
                *encode(left.rstrip(" ")),
                *([mask] if slot else []),
                *encode(right.rstrip(" ")),
            ]

        self._before, self._after = ids(before), ids(after)

    def __len__(self) -> int:
        return len(self._before) + len(self._after)

    def wrap(self, text: Sequence[int]) -> list[int]:
        return [*self._before, *text, *self._after]
