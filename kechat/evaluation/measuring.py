"""Scoring a model on files of replies, beside a baseline if there is one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from kechat.corpus.dialogues import Dialogue
from kechat.corpus.sources import Source
from kechat.errors import UserError
from kechat.evaluation.name_tokens import split_at_names
from kechat.evaluation.perplexity import example_losses
from kechat.evaluation.scores import Scores
from kechat.generation.decoding import decode
from kechat.knowledge.entries import Entry
from kechat.knowledge.glossary import Glossary
from kechat.knowledge.renaming import rename_entities
from kechat.models.hardware import best_device, keeping_freed_memory
from kechat.models.inputs import Example
from kechat.models.loading import DialogueModel
from kechat.models.replies import NoteGiver, Reply, replies_of, reply_example
from kechat.models.scoring import Scorer
from kechat.progress import log, progress_bar

SAMPLE_REPLIES = 8
_DECODE_BATCH = 32

_Files = dict[str, list[Reply]]


def measure(
    model: str | Path,
    baseline: str | Path | None,
    dialogues: dict[str, list[Dialogue]],
    *,
    glossary: Glossary | Source | Sequence[Source],
    notes: bool,
    rename: bool,
    gold_knowledge: bool,
    generate: bool,
    report: str | Path | None,
    precision: str,
) -> dict[str, Any]:
    models = [DialogueModel(name) for name in (model, baseline) if name is not None]
    invented: list[Entry] = []
    if rename:
        known = glossary if isinstance(glossary, Glossary) else models[0].own_glossary
        dialogues, invented = _renamed(dialogues, known)
    replies = {name: [r for d in ds for r in replies_of(d)] for name, ds in dialogues.items()}
    examples = []
    for one in models:
        if gold_knowledge and one.settings.notes == "none":
            log.warning("%s was trained with `notes: none`, so it gets no knowledge.", one.name)
        gold = gold_knowledge and one.settings.notes != "none"
        given = one.glossary(glossary) if notes else Glossary()
        giver = NoteGiver(
            Glossary([*given.entries, *invented]) if given and rename else given, gold
        )
        examples.append(
            {
                n: [reply_example(one.format, r, giver, whole=True) for r in rs]
                for n, rs in replies.items()
            }
        )
    same_tokens = _targets(examples[0]) == _targets(examples[-1])
    if not same_tokens:
        problem = (
            f"{model} and {baseline} have different tokenizers (or cut long replies at different "
            "lengths), so their perplexities cannot be compared."
        )
        if not generate:
            raise UserError(f"{problem} Add --generate to compare their replies by F1.")
        log.warning("%s Only their replies are.", problem)

    decoded = None if generate else SAMPLE_REPLIES if report else 0
    ours, *others = [
        _score(m, replies, e, decoded, precision, rename)
        for m, e in zip(models, examples, strict=True)
    ]
    result: dict[str, Any] = {"model": str(model), "splits": {}}
    for name, scores in ours.items():
        figures = result["splits"][name] = scores.summary(generate=generate)
        for theirs in others:
            result["baseline"] = str(baseline)
            figures["baseline"] = theirs[name].summary(generate=generate)
            if not same_tokens:
                figures["baseline"] |= {k: None for k in figures if k.startswith("perplexity")}
            figures["difference"] = scores.against(
                theirs[name], same_tokens=same_tokens, generate=generate
            )
    if report:
        from kechat.evaluation.report import write_report

        write_report(Path(report), result, ours, others[0] if others else None)
    return result


def _renamed(
    files: dict[str, list[Dialogue]], glossary: Glossary
) -> tuple[dict[str, list[Dialogue]], list[Entry]]:
    results = {name: rename_entities(dialogues, glossary) for name, dialogues in files.items()}
    for name, result in results.items():
        if not any(dialogue.reply_indexes() for dialogue in result.dialogues):
            raise UserError(
                f"{name} names no entity to rename. Give its rows an 'entities' list, or pass "
                "--glossary."
            )
    entries = [entry for result in results.values() for entry in result.entries]
    return {name: result.dialogues for name, result in results.items()}, entries


def _targets(examples: dict[str, list[Example]]) -> list[Any]:
    return [example.target for listed in examples.values() for example in listed]


@keeping_freed_memory()
def _score(
    model: DialogueModel,
    replies: _Files,
    examples: dict[str, list[Example]],
    decoded: int | None,
    precision: str,
    renamed: bool,
) -> dict[str, Scores]:
    """`decoded` is how many replies of each file to generate, spread over it; None means all."""
    scorer = Scorer(model.network.to(best_device()))
    scores = {}
    for name, listed in examples.items():
        scores[name] = score_replies(scorer, model, name, replies[name], listed, precision, renamed)
        count = len(listed) if decoded is None else min(decoded, len(listed))
        chosen = [index * len(listed) // count for index in range(count)]
        scores[name].generated = _generate(model, name, listed, chosen)
    del model.network  # makes room for the baseline's
    return scores


def score_replies(
    scorer: Scorer,
    model: DialogueModel,
    title: str,
    replies: Sequence[Reply],
    examples: Sequence[Example],
    precision: str,
    renamed: bool,
) -> Scores:
    """Where dialogues were `renamed`, the tokens of their invented names are also told apart."""
    parts = [
        (index, part, is_name)
        for index, (reply, example) in enumerate(zip(replies, examples, strict=True))
        for part, is_name in split_at_names(model.format, example, reply if renamed else None)
    ]
    owners, pieces, names = zip(*parts, strict=True)
    with progress_bar(f"Scoring {title}", len(pieces)) as advance:
        losses = example_losses(scorer, pieces, precision=precision, advance=advance)
    outside, tokens = ~np.array(names), np.array([len(piece.target) for piece in pieces])
    apart = np.bincount(owners, losses * outside), np.bincount(owners, tokens * outside)
    return Scores(replies, examples, np.bincount(owners, losses), apart if renamed else None)


def _generate(
    model: DialogueModel, name: str, examples: Sequence[Example], chosen: list[int]
) -> dict[int, str]:
    chosen.sort(key=lambda i: len(examples[i].prompt.source) + len(examples[i].prompt.prefix))
    generated: dict[int, str] = {}
    with progress_bar(f"Replying to {name}", len(chosen)) as advance:
        for start in range(0, len(chosen), _DECODE_BATCH):
            batch = chosen[start : start + _DECODE_BATCH]
            generated |= zip(batch, decode(model, [examples[i].prompt for i in batch]), strict=True)
            advance(len(batch))
    return generated
