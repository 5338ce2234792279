"""Adding an example of an intent to the bot file."""

from pathlib import Path
from typing import Any

from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from kechat.agent import splicing
from kechat.agent.bot import Bot, read_bot
from kechat.agent.document import Document, child, plain
from kechat.agent.rewriting import editing, rewrite
from kechat.agent.schema import LabelSpec, is_long_task
from kechat.agent.tasks import text_key
from kechat.classify.given import MAX_NAME_CHARS
from kechat.classify.names import spelling_key
from kechat.corpus.rows import clean_text
from kechat.errors import UserError

MAX_EXAMPLE_CHARS = 1_000


def teach(bot: Bot, text: str, intent: str) -> None:
    text, intent = (" ".join(clean_text(one).split()) for one in (text, intent))
    if not bot.document:
        raise UserError(f"{bot.name} is a model, and has no intents. `kechat init` makes a bot.")
    if not (0 < len(text) <= MAX_EXAMPLE_CHARS and 0 < len(intent) <= MAX_NAME_CHARS):
        raise UserError(
            f"An example has 1 to {MAX_EXAMPLE_CHARS:,} characters, and an intent's name 1 to "
            f"{MAX_NAME_CHARS}."
        )
    with editing(bot.home):
        before = Document.read(Path(bot.source))
        task = read_bot(before, None).tasks.get("intent")
        if task and task.saved:
            raise before.error(
                ("intents", "classifier"),
                "a saved classifier cannot be taught. Fit it again with the example.",
            )
        spellings = {spelling_key(name): name for name in (task.names if task else ())}
        intent = (
            intent if intent in spellings.values() else spellings.get(spelling_key(intent), intent)
        )
        labels = task.spec.labels if task else {}
        if not task or task.label_of_example.get(text_key(text)) != intent:
            rewrite(before.path, _edited(before, labels, text, intent))


def _edited(before: Document, labels: dict[str, LabelSpec], text: str, intent: str) -> str:
    """The new text is read again, and refused unless it differs in just the intended way."""
    wanted = {
        name: label.model_copy(
            update={"examples": tuple(t for t in label.examples if text_key(t) != text_key(text))}
        )
        for name, label in labels.items()
    }
    own = wanted.get(intent, LabelSpec())
    wanted[intent] = own.model_copy(update={"examples": (*own.examples, text)})
    try:
        document = before
        for name in labels:
            while (shorter := _without(document, name, text)) is not None:
                document = Document(shorter, before.path)
        document = Document(_with(document, intent, text), before.path)
        found = read_bot(document, None).tasks["intent"].spec.labels
        is_right = _values(found) == _values(wanted) and _rest(document) == _rest(before)
    except (UserError, ValueError, KeyError):
        is_right = False
    if not is_right:
        raise before.error(
            ("intents",), f"could not add an example of '{intent}' here safely. Add it by hand."
        )
    return document.text


def _values(labels: dict[str, LabelSpec]) -> dict[str, Any]:
    return {name: label.model_dump() for name, label in labels.items()}


def _rest(document: Document) -> dict[str, Any]:
    return document.data | {"intents": None}


def _labels(document: Document) -> tuple[Node, Node] | None:
    section = child(document.root, "intents")
    return child(section[1], "labels") if section and is_long_task(plain(section[1])) else section


def _examples(label: tuple[Node, Node]) -> tuple[Node, Node] | None:
    return label if isinstance(label[1], SequenceNode) else child(label[1], "examples")


def _without(document: Document, intent: str, text: str) -> str | None:
    """None if the intent does not have the example."""
    labels = _labels(document)
    label = labels and child(labels[1], intent)
    if not (examples := label and _examples(label)):
        return None
    key, node = examples
    items = node.value if isinstance(node, SequenceNode) else [node]
    for place, item in enumerate(items):
        if text_key(plain(item) or "") == text_key(text):
            if isinstance(node, SequenceNode):
                return splicing.removed(document.text, node, place)
            return splicing.replaced(document.text, key, node, [])
    return None


def _with(document: Document, intent: str, text: str) -> str:
    source, entry = document.text, {intent: {"examples": [text]}}
    if not (labels := _labels(document)):
        section = child(document.root, "intents")
        parent = section[1] if section else document.root
        assert isinstance(parent, MappingNode)
        return splicing.appended(source, parent, {"labels" if section else "intents": entry})
    if not isinstance(labels[1], MappingNode | SequenceNode):
        names = [name.strip() for name in (plain(labels[1]) or "").split(",") if name]
        return splicing.replaced(source, *labels, {name: {} for name in names} | entry)
    if not (label := child(labels[1], intent)):
        return splicing.appended(source, labels[1], entry)
    key, node = label
    if key is node:  # a name in a list
        return splicing.replaced(source, key, node, entry)
    if examples := _examples(label):
        if isinstance(examples[1], SequenceNode):
            return splicing.appended(source, examples[1], text)
        return splicing.replaced(source, *examples, [*filter(None, [plain(examples[1])]), text])
    if isinstance(node, MappingNode):
        return splicing.appended(source, node, entry[intent])
    described = {"description": plain(node)} if plain(node) else {}
    return splicing.replaced(source, key, node, described | entry[intent])
