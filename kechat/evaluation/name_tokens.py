"""Telling a reply's invented names from its other tokens, since copying a name is easy."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from kechat.models.inputs import Example, InputFormat
from kechat.models.replies import Reply


def split_at_names(
    layout: InputFormat, example: Example, reply: Reply | None
) -> Iterator[tuple[Example, bool]]:
    """The example in parts, and whether each is a name of the reply's dialogue.

    Each part continues the one before it, so they are all scored in one pass.
    """
    cuts = [0]
    if reply and reply.dialogue.entities:
        text = reply.turn.content
        for match in re.finditer(f" ?(?:{'|'.join(reply.dialogue.entities)})s?", text):
            cuts += [len(layout.encode(text[:place])) for place in match.span()]
    prompt, target = example.prompt, example.target
    for number, (start, stop) in enumerate(pairwise([*cuts, len(target)])):
        if part := target[start:stop]:
            before = replace(prompt, prefix=prompt.prefix + target[:start])
            yield Example(before, part), number % 2 == 1
