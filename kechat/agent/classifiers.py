"""A bot's classifiers: fitted at first use, and kept by the content that they were fitted on."""

import shutil
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kechat.agent.bot import REFINEMENT, Bot, stamp
from kechat.agent.records import Choice
from kechat.agent.tasks import Task, local_files, text_key
from kechat.cache import cached_folder, content_key
from kechat.classify.folder import FORMAT_VERSION
from kechat.classify.prediction import Prediction
from kechat.corpus.labelled import read_texts
from kechat.errors import UserError
from kechat.progress import log
from kechat.storage import read_record

if TYPE_CHECKING:
    from kechat.classify.classifier import Classifier

OnProgress = Callable[[str], None]
REFINEMENT_KIND, REFINEMENT_VERSION = "refinement", 1

_KEPT = 64
_RIVAL = "something else entirely"  # a classifier needs two labels, and a bot may have one


class Classifiers:
    def __init__(self, bot: Bot, chats: Mapping[str, list[str]] | None = None) -> None:
        """`chats` are unlabelled texts by section; by default, those that `refine` has kept."""
        self._bot, self._chats = bot, chats
        self._opened: dict[str, Classifier] = {}

    def get(self, kind: str, on_progress: OnProgress | None = None) -> "Classifier":
        if kind not in self._opened:
            task = self._bot.tasks[kind]
            if on_progress:
                on_progress(f"Loading the {_title(task)}")
            import ctranslate2  # noqa: F401  (before torch: see generation/engines.py)

            from kechat.classify.classifier import Classifier

            assert self._bot.document
            with self._bot.document.blaming((task.section,)):
                saved = task.saved and Classifier.load(task.saved)
                self._opened[kind] = saved or self._cached(task, on_progress or log.info)
        return self._opened[kind]

    def choose(self, kind: str, text: str) -> Choice:
        """A text that the bot file lists as an example has that example's label."""
        task = self._bot.tasks[kind]
        if label := task.label_of_example.get(text_key(text)):
            others = {name: 0.0 for name in task.names if name != label}
            return Choice(label, 1.0, False, {label: 1.0} | others)
        return _choice(task, self.get(kind).predict(text))

    def tags(self, text: str) -> dict[str, float]:
        prediction, least = self.get("tags").predict(text), self._bot.tasks["tags"].spec.min_score
        on = {tag: prediction.scores[tag] for tag in prediction.labels or ()}
        return {tag: score for tag, score in on.items() if score >= least}

    def types(self, text: str, spans: Sequence[tuple[int, int]]) -> list[Choice]:
        predictions = self.get("entity").type_mentions(text, list(spans)) if spans else []
        return [_choice(self._bot.tasks["entity"], one) for one in predictions]

    def _cached(self, task: Task, tell: OnProgress) -> "Classifier":
        from kechat.classify.classifier import Classifier

        is_alone = len(task.names) < 2 and task.kind != "tags"
        labels = task.label_rows() + ([{"label": _RIVAL}] if is_alone else [])
        chats = self._chat_texts(task)

        def fit(folder: Path) -> None:
            tell(f"Fitting the {_title(task)} (once)")
            unlabelled: Any = task.unlabelled
            if chats:
                unlabelled = [*chats, *(read_texts(unlabelled) if unlabelled else ())]
            Classifier.fit(labels, task.example_rows(), unlabelled, **task.settings).save(folder)

        models = stamp(local_files(task))
        examples = task.listed_rows()
        key = content_key(
            [version("kechat"), FORMAT_VERSION, task.settings, models, labels, examples, chats],
            filter(None, (task.train, task.unlabelled)),
        )
        folder = cached_folder("classifiers", key, fit, _KEPT)
        try:
            return Classifier.load(folder)
        except UserError:  # damaged, and nothing is lost by fitting it again
            shutil.rmtree(folder)
            return Classifier.load(cached_folder("classifiers", key, fit, _KEPT))

    def _chat_texts(self, task: Task) -> list[str]:
        if self._chats is None and (file := self._bot.home / REFINEMENT).exists():
            self._chats = read_record(file, REFINEMENT_KIND, REFINEMENT_VERSION)
        return (self._chats or {}).get(task.section, [])


def _title(task: Task) -> str:
    return task.section.replace("_", " ")


def _choice(task: Task, prediction: Prediction) -> Choice:
    scores = {name: score for name, score in prediction.scores.items() if name != _RIVAL}
    label = next(iter(scores)) if prediction.label == _RIVAL else prediction.label
    is_unsure = prediction.abstained or label != prediction.label
    return Choice(label, scores[label], is_unsure or scores[label] < task.spec.min_score, scores)
