"""One reply's text, handed on as it is decoded."""

import re
from collections.abc import Callable
from threading import Event

from kechat.generation.engines import Engine
from kechat.generation.loops import before_echo, before_loop, loop_start
from kechat.models.inputs import Prompt
from kechat.models.vocabulary import Vocabulary

_ENDS_A_SENTENCE = re.compile(r"[^\d\s][.!?][\"”)]?$|[。！？]$")
# What later tokens may change: the last word, or in Chinese and Japanese a half-made character.
_UNSETTLED = re.compile(r"\s*[!-\u2e7f\ufffd]*\Z")


def stream(
    engine: Engine,
    vocabulary: Vocabulary,
    prompt: Prompt,
    *,
    on_text: Callable[[str], None] | None = None,
    cancel: Event | None = None,
    enough: int | None = None,
    vary: bool = False,
) -> str:
    """The pieces that `on_text` gets add up to the result, also when `cancel` stops it.

    After `enough` tokens, the next end of a sentence ends the reply.
    """
    ids: list[int] = []
    sent = 0

    def send(text: str) -> None:
        nonlocal sent
        if on_text and len(text) > sent:
            on_text(text[sent:])
            sent = len(text)

    def on_token(token: int) -> bool:
        ids.append(token)
        text = vocabulary.text(ids)
        if loop_start(text) is not None:
            return False
        send(before_echo(_UNSETTLED.sub("", text, count=1)))
        wraps_up = enough is not None and len(ids) >= enough and _ENDS_A_SENTENCE.search(text)
        return not (wraps_up or (cancel and cancel.is_set()))

    if not (cancel and cancel.is_set()):
        engine.run(prompt, on_token, vary=vary)
    send(text := before_loop(vocabulary.text(ids)))
    return text
