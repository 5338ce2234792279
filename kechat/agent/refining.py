"""Refining a bot's classifiers on what its users have typed."""

from pathlib import Path
from typing import Any

from kechat.agent.bot import REFINEMENT, open_bot
from kechat.agent.classifiers import REFINEMENT_KIND, REFINEMENT_VERSION, Classifiers
from kechat.agent.workings import exclusively
from kechat.chats.store import Chats
from kechat.corpus.rows import clean_text
from kechat.errors import UserError
from kechat.storage import atomic_file, write_record

MAX_TEXTS = 1_000  # the latest; every later refit reads them again
MAX_TEXT_CHARS = 500


def refine(bot: str | Path | None = None) -> dict[str, dict[str, Any]]:
    """Give the bot's saved chats to its intents and topics as unlabelled texts, and refit.

    Returns, for each of the two, how many texts it got, how many of them changed label, and what
    the fit chose.
    """
    opened = open_bot(bot, None)
    tasks = [t for t in opened.tasks.values() if t.kind in ("intent", "topic") and not t.saved]
    if not tasks:
        raise UserError(f"{opened.name} has no intents or topics of its own to refine.")
    typed = (clean_text(text) for text in Chats().user_texts(bot=opened.source))
    texts = list(dict.fromkeys(t for t in typed if 0 < len(t) <= MAX_TEXT_CHARS))[-MAX_TEXTS:]
    if not texts:
        raise UserError(f"{opened.name} has no saved chats yet. `kechat chat` saves them.")
    with exclusively():
        plain = Classifiers(opened, {})
        before = {}
        for task in tasks:
            predictions = zip(texts, plain.get(task.kind).predict_many(texts), strict=True)
            # Small talk belongs to no label, and would pull the clusters towards itself.
            before[task.section] = {t: one.label for t, one in predictions if not one.abstained}
        kept = {section: list(labels) for section, labels in before.items()}
        refined, report = Classifiers(opened, kept), {}
        for task in tasks:
            classifier, labels = refined.get(task.kind), before[task.section]
            after = zip(labels.values(), classifier.predict_many(list(labels)), strict=True)
            report[task.section] = {
                "texts": len(labels),
                "changed": sum(label != one.label for label, one in after),
                "notes": classifier.notes,
            }
    with atomic_file(opened.home / REFINEMENT) as draft:
        write_record(draft, REFINEMENT_KIND, REFINEMENT_VERSION, kept)
        draft.chmod(0o600)  # as private as the chats
    return report
