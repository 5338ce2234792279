"""The two engines that decode one reply, a token at a time.

CTranslate2 is half as fast if its OpenMP runtime holds more threads than there are cores, since
they then sleep between operations. So it is imported before torch, whose runtime it would otherwise
share, and a model is opened in a thread that ends.
"""

import json
import os
import weakref
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import Protocol

import ctranslate2
import torch
from torch import Tensor

from kechat.errors import UserError
from kechat.generation.conversion import converted, is_convertible
from kechat.generation.decoding import decode, unspoken
from kechat.models.hardware import best_device
from kechat.models.inputs import Prompt
from kechat.models.loading import DialogueModel

OnToken = Callable[[int], bool]  # takes an id, and says whether to go on

_TOP_K, _TEMPERATURE = 20, 0.7


class Engine(Protocol):
    name: str

    def run(self, prompt: Prompt, on_token: OnToken, *, vary: bool = False) -> None:
        """Decode up to the end token, which is not passed on. Greedily, unless `vary` is set."""


class TransformersEngine:
    name = "transformers"

    def __init__(self, model: DialogueModel) -> None:
        self._model = model
        model.network.to(best_device())

    def run(self, prompt: Prompt, on_token: OnToken, *, vary: bool = False) -> None:
        def is_done(ids: Tensor, scores: Tensor, **_: object) -> Tensor:
            token = int(ids[0, -1])
            done = token == self._model.format.end or not on_token(token)
            return torch.tensor([done], device=ids.device)

        sampling = {"do_sample": True, "top_k": _TOP_K, "temperature": _TEMPERATURE} if vary else {}
        decode(self._model, [prompt], stopping_criteria=[is_done], **sampling)


class CTranslate2Engine:
    name = "ctranslate2"

    def __init__(self, model: DialogueModel, precision: str = "int8") -> None:
        self._format = model.format
        folder = converted(model, precision)
        kind = ctranslate2.Translator if model.config.is_encoder_decoder else ctranslate2.Generator
        try:
            with ThreadPoolExecutor(1) as thread:
                opening = thread.submit(kind, str(folder), intra_threads=torch.get_num_threads())
            self._network = opening.result()
            rows = len(json.loads(next(folder.glob("*vocabulary.json")).read_bytes()))
        except (RuntimeError, ValueError, StopIteration) as error:
            raise UserError(f"The cached model in {folder} is damaged. Delete it.") from error
        # Its worker must end before the interpreter does, or the process may abort.
        weakref.finalize(self, _close, weakref.ref(self))
        self._unspoken = [[str(token)] for token in unspoken(model, rows)]

    def run(self, prompt: Prompt, on_token: OnToken, *, vary: bool = False) -> None:
        source, prefix = list(map(str, prompt.source)), list(map(str, prompt.prefix))
        limit, is_over = self._format.target_limit, False
        options = {
            "end_token": [self._format.end],
            "suppress_sequences": self._unspoken,
            "sampling_topk": _TOP_K if vary else 1,
            "sampling_temperature": _TEMPERATURE if vary else 1,
        }
        if source:  # the engine writes the first token of the prefix, and repeats the others
            forced = len(prefix) - 1
            steps = self._network.generate_tokens(
                source,
                prefix[1:] or None,
                max_input_length=0,
                min_decoding_length=forced + 1,
                max_decoding_length=forced + limit,
                **options,
            )
        else:
            forced = 0
            steps = self._network.generate_tokens(
                prefix, min_length=1, max_length=limit, callback=lambda _: is_over, **options
            )
        with closing(steps):
            try:
                for place, step in enumerate(steps):
                    if place < forced:
                        continue
                    if step.token_id == self._format.end or not on_token(step.token_id):
                        break
            finally:
                is_over = True


def _close(engine: Callable[[], CTranslate2Engine | None]) -> None:
    if alive := engine():
        del alive._network


def open_engine(model: DialogueModel) -> Engine:
    """CTranslate2 on a CPU, for the architectures that it has. KECHAT_ENGINE overrides that."""
    wanted = os.environ.get("KECHAT_ENGINE") or "auto"
    if wanted not in ("auto", "transformers"):
        raise UserError(f"KECHAT_ENGINE should be auto or transformers, not '{wanted}'.")
    if wanted == "auto" and best_device().type == "cpu" and is_convertible(model.config):
        return CTranslate2Engine(model)
    return TransformersEngine(model)
