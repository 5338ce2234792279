"""Splitting dialogues so that the entities of `unseen` occur nowhere in `train`."""

import random
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from kechat.corpus.dialogues import Dialogue, read_dialogues, write_dialogues
from kechat.corpus.sources import Source
from kechat.errors import UserError
from kechat.knowledge.entities import with_entities
from kechat.knowledge.entries import bare_term
from kechat.knowledge.glossary import Glossary
from kechat.knowledge.lexicon import lexicon
from kechat.knowledge.words import STOP_WORDS, keys, stem
from kechat.storage import atomic_folder, require_vacant


@dataclass(frozen=True)
class Split:
    """`mixed` has the dialogues that name a held-out entity but do not belong in `unseen`."""

    parts: dict[str, list[Dialogue]]
    held_out: list[str]


def split(
    source: Source,
    out: str | Path,
    *,
    glossary: Source | Sequence[Source] = (),
    valid: float = 0.05,
    seen: float = 0.1,
    unseen: float = 0.1,
    seed: int = 0,
) -> Split:
    """Write train, valid, seen and unseen .jsonl into `out`. The shares are of the dialogues."""
    if min(valid, seen, unseen) < 0 or not valid + seen + unseen < 1:
        raise UserError("The valid, seen and unseen shares must be 0 or more, and sum to under 1.")
    require_vacant(Path(out))
    result = split_dialogues(
        read_dialogues(source),
        Glossary.load(glossary),
        valid=valid,
        seen=seen,
        unseen=unseen,
        seed=seed,
    )
    with atomic_folder(Path(out)) as draft:
        for name, dialogues in result.parts.items():
            write_dialogues(draft / f"{name}.jsonl", dialogues)
    return result


def split_dialogues(
    dialogues: Sequence[Dialogue],
    glossary: Glossary,
    *,
    valid: float,
    seen: float,
    unseen: float,
    seed: int,
) -> Split:
    dialogues = with_entities(dialogues, glossary)
    order = random.Random(seed).sample(range(len(dialogues)), len(dialogues))
    entities = [frozenset(dialogue.entities or ()) for dialogue in dialogues]
    places = _occurrences(dialogues, glossary)

    def size(share: float) -> int:
        return max(1, round(share * len(dialogues))) if share else 0

    held_out = _hold_out([entities[i] for i in order], places, size(unseen))
    if unseen and not held_out:
        raise UserError(
            "No entity can be held out: none was found, or each occurs in most of the dialogues. "
            "Give the rows an 'entities' list, pass --glossary, or add dialogues."
        )
    barred = set().union(*(places[entity] for entity in held_out))
    part_of = {i: "unseen" if entities[i] and entities[i] <= held_out else "mixed" for i in barred}
    copies = defaultdict(list)  # a repeated dialogue must not be on both sides
    for index in order:
        if index not in barred:
            copies[tuple(turn.content.lower() for turn in dialogues[index].turns)].append(index)
    train = {index for group in copies.values() for index in group}
    wanted = {"seen": size(seen), "valid": size(valid)}
    for name in wanted:
        for group in copies.values():
            if wanted[name] <= 0:
                break
            own = set().union(*(entities[index] for index in group))
            if group[0] not in train or len(train) <= len(group):
                continue
            # What `seen` names must stay in train, whichever dialogues leave it later.
            if all(any(i in train and i not in group for i in places[entity]) for entity in own):
                train.difference_update(group)
                part_of |= dict.fromkeys(group, name)
                wanted[name] -= len(group)
    parts: dict[str, list[Dialogue]] = {"train": [], "valid": [], "seen": [], "unseen": []}
    for index, dialogue in enumerate(dialogues):
        parts.setdefault(part_of.get(index, "train"), []).append(dialogue)
    return Split(parts, sorted(held_out, key=lambda entity: (entity.lower(), entity)))


def _loose(text: str) -> list[str]:
    """The words of a text, spelled the same in any letter case or inflection."""
    irregular = lexicon().irregular_forms
    return [stem(irregular.get(key, key)) for key in keys(text)]


def _occurrences(dialogues: Sequence[Dialogue], glossary: Glossary) -> dict[str, set[int]]:
    """For each entity, the dialogues that have it anywhere, under any of its names."""
    places: dict[str, set[int]] = defaultdict(set)
    texts, by_word = [], defaultdict(set)
    for index, dialogue in enumerate(dialogues):
        fields = [text for turn in dialogue.turns for text in (turn.content, turn.knowledge)]
        words = _loose(" ".join([*fields, *(dialogue.entities or ())]))
        texts.append(f" {' '.join(words)} ")
        for word in set(words):
            by_word[word].add(index)
        for entity in dialogue.entities or ():
            places[entity].add(index)
    for entity, found in places.items():
        others = [
            name for entry in glossary.lookup(entity) for name in (entry.term, *entry.aliases)
        ]
        telling = [name for name in others if not STOP_WORDS.issuperset(keys(name))]
        for name in {entity, *telling}:
            if words := _loose(_without_the(bare_term(name))):
                phrase = f" {' '.join(words)} "
                rarest = min((by_word[word] for word in words), key=len)
                found.update(index for index in rarest if phrase in texts[index])
    return places


def _without_the(name: str) -> str:
    return name[4:] if name.lower().startswith("the ") else name


def _hold_out(
    entities: Sequence[frozenset[str]], places: dict[str, set[int]], wanted: int
) -> frozenset[str]:
    """Entities that fill `unseen` with `wanted` dialogues, and bar few others from training."""
    sizes: dict[frozenset[str], int] = defaultdict(int)
    for group in filter(None, entities):
        sizes[group] += 1
    groups_with = defaultdict(list)
    for group in sizes:
        for entity in group:
            groups_with[entity].append(group)

    def waste(group: frozenset[str]) -> int:
        # Coarse, so that the seed still chooses among groups that cost about the same.
        return (max(len(places[entity]) for entity in group) // sizes[group]).bit_length()

    def occurrences(names: Iterable[str]) -> set[int]:
        return set().union(*(places[name] for name in names))

    held_out: set[str] = set()
    barred: set[int] = set()
    covered: set[frozenset[str]] = set()
    filled = 0
    for group in sorted(sizes, key=waste):
        if filled >= wanted:
            break
        more = occurrences(group - held_out) - barred
        if len(barred) + len(more) > max(len(entities) // 2, min(2 * wanted, len(entities) - 1)):
            continue
        held_out |= group
        barred |= more
        whole = {g for entity in group for g in groups_with[entity] if g <= held_out} - covered
        covered |= whole
        filled += sum(sizes[g] for g in whole)
    return frozenset(held_out)
