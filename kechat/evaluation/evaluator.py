"""`kechat.evaluate`: score a model on files of dialogues, beside a baseline if there is one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kechat.corpus.dialogues import read_dialogues
from kechat.corpus.sources import Source, source_list, source_name
from kechat.errors import UserError
from kechat.evaluation.perplexity import example_losses
from kechat.evaluation.scores import Scores
from kechat.generation.decoding import decode
from kechat.knowledge.glossary import Glossary
from kechat.models.hardware import best_device, keep_freed_memory
from kechat.models.inputs import Example
from kechat.models.loading import DialogueModel
from kechat.models.replies import NoteGiver, Reply, replies_of, reply_example
from kechat.models.scoring import Scorer
from kechat.progress import log, progress_bar

SAMPLE_REPLIES = 8
_DECODE_BATCH = 32

_Files = dict[str, list[Reply]]


def evaluate(
    model: str | Path,
    files: Source | Sequence[Source],
    *,
    baseline: str | Path | None = None,
    glossary: Glossary | Source | Sequence[Source] = (),
    notes: bool = True,
    gold_knowledge: bool = False,
    generate: bool = False,
    report: str | Path | None = None,
    precision: str = "fp32",
) -> dict[str, Any]:
    """Score the assistant turns that have a history. Returns what `kechat eval --json` prints."""
    if gold_knowledge and not notes:
        raise UserError("--gold-knowledge gives notes and --no-notes withholds them. Choose one.")
    if precision not in ("fp32", "bf16"):
        raise UserError(f"The precision should be fp32 or bf16, not '{precision}'.")
    if report and (Path(report).is_dir() or Path(report).suffix.lower() not in (".html", ".htm")):
        raise UserError(f"The report should be a file named like report.html, not {report}.")
    replies = _read(source_list(files))
    if glossary and not isinstance(glossary, Glossary):
        glossary = Glossary.load(glossary)
    models = [DialogueModel(name) for name in (model, baseline) if name is not None]
    examples = []
    for one in models:
        if gold_knowledge and one.settings.notes == "none":
            log.warning("%s was trained with `notes: none`, so it gets no knowledge.", one.name)
        gold = gold_knowledge and one.settings.notes != "none"
        giver = NoteGiver(one.glossary(glossary) if notes else Glossary(), gold)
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

    keep_freed_memory()
    decoded = None if generate else SAMPLE_REPLIES if report else 0
    ours, *others = [
        _score(m, replies, e, decoded, precision) for m, e in zip(models, examples, strict=True)
    ]
    result: dict[str, Any] = {"model": str(model), "splits": {}}
    for name, scores in ours.items():
        figures = result["splits"][name] = scores.summary(generate=generate)
        for theirs in others:
            result["baseline"] = str(baseline)
            figures["baseline"] = theirs[name].summary(generate=generate)
            if not same_tokens:
                figures["baseline"]["perplexity"] = None
            figures["difference"] = scores.against(
                theirs[name], same_tokens=same_tokens, generate=generate
            )
    if report:
        from kechat.evaluation.report import write_report

        write_report(Path(report), result, ours, others[0] if others else None)
    return result


def _read(sources: Sequence[Source]) -> _Files:
    if not sources:
        raise UserError("Name at least one file of dialogues to score.")
    stems = [source_name(source) for source in sources]
    files = {}
    for source, stem in zip(sources, stems, strict=True):
        replies = [reply for dialogue in read_dialogues(source) for reply in replies_of(dialogue)]
        if not replies:
            raise UserError(f"{source} has no assistant turn that follows another turn.")
        files[stem if stems.count(stem) == 1 else str(source)] = replies
    return files


def _targets(examples: dict[str, list[Example]]) -> list[Any]:
    return [example.target for listed in examples.values() for example in listed]


def _score(
    model: DialogueModel,
    replies: _Files,
    examples: dict[str, list[Example]],
    decoded: int | None,
    precision: str,
) -> dict[str, Scores]:
    """`decoded` is how many replies of each file to generate, spread over it; None means all."""
    scorer = Scorer(model.network.to(best_device()))
    scores = {}
    for name, listed in examples.items():
        with progress_bar(f"Scoring {name}", len(listed)) as advance:
            losses = example_losses(scorer, listed, precision=precision, advance=advance)
        count = len(listed) if decoded is None else min(decoded, len(listed))
        chosen = [index * len(listed) // count for index in range(count)]
        scores[name] = Scores(replies[name], listed, losses, _generate(model, name, listed, chosen))
    del model.network  # makes room for the baseline's
    return scores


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
