"""Text to token ids and back, with users' text kept apart from control tokens."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

TASK_TOKENS = {"definition": "<|definition|>", "hypernym": "<|hypernym|>"}
_OWN_MASK = "<|mask|>"
_T5_MASK = "<extra_id_0>"

# The embedding of a token that kechat adds starts as the mean of these words' embeddings.
STARTING_WORDS = {
    TASK_TOKENS["definition"]: "definition meaning define describe",
    TASK_TOKENS["hypernym"]: "category kind general rewrite",
    "mask": "something blank word thing",
}

Ids = tuple[int, ...]


class Vocabulary:
    def __init__(self, tokenizer: Any, rows: int) -> None:
        """`rows` is how many embeddings the model has, which may be fewer than the tokens."""
        self.tokenizer = tokenizer
        self._rows = rows
        self._encode = lru_cache(maxsize=1 << 16)(self._encode_plain)
        self._read_tokenizer()

    def _read_tokenizer(self) -> None:
        added = self.tokenizer.added_tokens_decoder
        self._added = {token.content: index for index, token in added.items()}
        special = {index for index, token in added.items() if token.special}
        self.control = frozenset(special | set(self.tokenizer.all_special_ids))

    def add_task_tokens(self) -> dict[int, str]:
        """Add what the auxiliary objectives need. Returns the starting words of each new id."""
        from tokenizers import AddedToken

        wanted = {token: STARTING_WORDS[token] for token in TASK_TOKENS.values()}
        wanted[self._mask_token] = STARTING_WORDS["mask"]
        new = [token for token in wanted if self._added.get(token, self._rows) >= self._rows]
        self.tokenizer.add_tokens(
            [AddedToken(t, special=True, normalized=False) for t in new if t not in self._added],
            special_tokens=True,
        )
        self._read_tokenizer()
        return {self._added[token]: wanted[token] for token in new}

    @property
    def _mask_token(self) -> str:
        known = (self.tokenizer.special_tokens_map.get("mask_token"), _T5_MASK)
        return next((token for token in known if token in self._added), _OWN_MASK)

    @property
    def mask(self) -> int:
        return self._added[self._mask_token]

    def task_prefix(self, task: str) -> Ids:
        """A reply has no token, so that plain `generate` on the saved model gives a reply."""
        return () if task == "reply" else (self._added[TASK_TOKENS[task]],)

    def plain(self, text: str) -> Ids:
        """Ids for a user's text. Whatever it spells, none of them is a control token."""
        return self._encode(text)

    def markup(self, text: str) -> Ids:
        """Ids for a chat template's own text, in which control tokens count."""
        return tuple(
            self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=False)
        )

    def text(self, ids: Sequence[int]) -> str:
        return self.tokenizer.decode(list(ids), skip_special_tokens=True).strip()

    def _split(self, text: str) -> list[int]:
        return self.tokenizer.encode(
            text, add_special_tokens=False, split_special_tokens=True, verbose=False
        )

    def _encode_plain(self, text: str) -> Ids:
        def is_text(index: int) -> bool:
            ordinary = index not in self.control or index == self.tokenizer.unk_token_id != end
            return ordinary and index < self._rows

        end = self.tokenizer.eos_token_id
        ids: list[int] = []
        for index in self._split(text):
            if is_text(index):
                ids.append(index)
            else:  # T5's own vocabulary holds "</s>", so splitting added tokens is not enough
                token = self.tokenizer.convert_ids_to_tokens(index)
                ids += filter(is_text, self._split(token[:1]) + self._split(token[1:]))
        return tuple(ids)
