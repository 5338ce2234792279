"""`kechat.evaluate`: check the request and read its files, before anything heavy loads."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from kechat.corpus.dialogues import Dialogue, read_dialogues
from kechat.corpus.sources import Source, source_list, source_name
from kechat.errors import UserError
from kechat.knowledge.glossary import Glossary


def evaluate(
    model: str | Path,
    files: Source | Sequence[Source],
    *,
    baseline: str | Path | None = None,
    glossary: Glossary | Source | Sequence[Source] = (),
    notes: bool = True,
    gold_knowledge: bool = False,
    rename: bool = False,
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
    dialogues = _read(source_list(files))
    if glossary and not isinstance(glossary, Glossary):
        glossary = Glossary.load(glossary)

    from kechat.evaluation.measuring import measure

    return measure(
        model,
        baseline,
        dialogues,
        glossary=glossary,
        notes=notes,
        rename=rename,
        gold_knowledge=gold_knowledge,
        generate=generate,
        report=report,
        precision=precision,
    )


def _read(sources: Sequence[Source]) -> dict[str, list[Dialogue]]:
    if not sources:
        raise UserError("Name at least one file of dialogues to score.")
    stems = [source_name(source) for source in sources]
    files = {}
    for source, stem in zip(sources, stems, strict=True):
        dialogues = read_dialogues(source)
        if not any(dialogue.reply_indexes() for dialogue in dialogues):
            raise UserError(f"{source} has no assistant turn that follows another turn.")
        files[stem if stems.count(stem) == 1 else str(source)] = dialogues
    return files
