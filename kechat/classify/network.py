"""What the classifiers' models share: opening, plain-text tokens and batches without padding."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pickle import UnpicklingError
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from kechat.classify.packed_linear import best_precision, pack, to_bf16
from kechat.errors import UserError
from kechat.models.hardware import best_device, has_fast_bf16, keep_few_kernels
from kechat.progress import progress_bar

MAX_TOKENS = 256
CHARS_READ = 40 * MAX_TOKENS  # spares the tokenizer a whole book
PAD = -1
_BATCH_TOKENS = 1024


@contextmanager
def opening(name: str, role: str) -> Iterator[None]:
    """Load a model without transformers' bars and reports, and name it if that fails."""
    from transformers import logging

    level, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    except (OSError, ValueError, SafetensorError, UnpicklingError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise UserError(f"{name} could not be opened as {role}: {reason}") from error
    finally:
        logging.set_verbosity(level)
        if had_bars:
            logging.enable_progress_bar()


class Network:
    """A frozen transformer and its tokenizer."""

    def __init__(self, model: Any, tokenizer: Any, *, training: bool = False) -> None:
        """Gradients pass only through a network that is opened for `training`."""
        self.model, self.tokenizer = model.eval().requires_grad_(False), tokenizer
        self.device = best_device()
        keep_few_kernels()
        model.to(self.device)
        if not training:
            pack(model, best_precision(self.device))
        elif has_fast_bf16(self.device):
            to_bf16(model)
        self._control = set(tokenizer.all_special_ids) - {tokenizer.unk_token_id}
        frame = tokenizer("a", return_special_tokens_mask=True)
        inner = [place for place, added in enumerate(frame["special_tokens_mask"]) if not added]
        self.start, self.end = frame["input_ids"][: inner[0]], frame["input_ids"][inner[-1] + 1 :]
        # RoBERTa's first two positions are never used.
        self.positions = getattr(model.config, "max_position_embeddings", MAX_TOKENS + 2) - 2
        self.limit = min(MAX_TOKENS, tokenizer.model_max_length, self.positions)
        self.room = self.limit - len(self.start) - len(self.end)

    def plain(self, texts: Sequence[str]) -> list[list[int]]:
        """Ids for users' texts. Whatever they spell, none is a control token."""
        if not texts:
            return []
        options = {"add_special_tokens": False, "split_special_tokens": True, "verbose": False}
        encoded = self.tokenizer(list(texts), return_attention_mask=False, **options)["input_ids"]
        return [[index for index in ids if index not in self._control] for ids in encoded]

    def fitted(self, texts: Sequence[str], room: int, lead: str) -> tuple[list[list[int]], Tensor]:
        """The first `room` ids of `lead` and each text, and whether the text was cut."""
        encoded = self.plain([lead + text[:CHARS_READ] if text else lead.strip() for text in texts])
        cut = [len(i) > room or len(t) > CHARS_READ for i, t in zip(encoded, texts, strict=True)]
        return [ids[:room] for ids in encoded], torch.tensor(cut, dtype=torch.bool)

    def framed(self, ids: Sequence[int]) -> list[int]:
        return [*self.start, *ids, *self.end]

    def padded(self, rows: Sequence[Any]) -> Tensor:
        return pad_sequence([torch.tensor(row) for row in rows], True, PAD).to(self.device)

    @torch.no_grad()
    def run(self, rows: Sequence[Any], read: Callable[[Tensor], Tensor], title: str) -> Tensor:
        """`read` over rows of ids, in order, with a progress bar if there is a `title`.

        Only rows of one length share a batch. Nothing is spent on padding, and a row gives the
        same numbers whatever it is batched with, even in bf16.
        """
        by_length = defaultdict(list)
        for place, row in enumerate(rows):
            by_length[len(row)].append(place)
        result = None
        with progress_bar(title, len(rows)) if title else nullcontext(int) as advance:
            for length, places in by_length.items():
                size = max(1, _BATCH_TOKENS // length)
                for start in range(0, len(places), size):
                    batch = places[start : start + size]
                    values = read(torch.tensor([rows[i] for i in batch], device=self.device))
                    if result is None:
                        result = torch.empty(len(rows), *values.shape[1:])
                    result[batch] = values.float().cpu()
                    advance(len(batch))
        assert result is not None
        return result
