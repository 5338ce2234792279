"""Reading the YAML files of a Rasa bot (versions 2 and 3)."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from kechat.agent.document import Document
from kechat.errors import UserError

MAX_FILES = 500

_ENTITY_MARKUP = re.compile(r"\[([^\[\]]+)\](?:\([^()]*\)|\{[^{}]*\}|\[\{[^\[\]]*\}\])")
_NOT_THE_BOTS = {"tests", "actions", "models", "node_modules", "venv"}
_SECTIONS = re.compile(r"^(nlu|responses|intents|rules|stories|slots|forms|actions):", re.MULTILINE)


@dataclass
class RasaProject:
    examples: dict[str, list[str]] = field(default_factory=dict)  # by intent
    responses: dict[str, list[dict[str, Any]]] = field(default_factory=dict)
    initial_values: dict[str, str] = field(default_factory=dict)  # of slots
    # For each intent, the runs of actions that follow it in rules and stories.
    reactions: dict[str, set[tuple[str, ...]]] = field(default_factory=lambda: defaultdict(set))
    others: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by kind
    counts: Counter[str] = field(default_factory=Counter)

    @classmethod
    def read(cls, folder: Path) -> "RasaProject":
        if not folder.is_dir():
            raise UserError(f"{folder}: no such folder. Name the folder of a Rasa bot.")
        project = cls()
        for file in _files(folder):
            document = Document.read(file)
            try:
                project._add(document.data)
            except (AttributeError, TypeError):
                raise UserError(f"{file} is not laid out as Rasa 2 or 3 expects.") from None
        if not any(project.examples.values()):
            raise UserError(
                f"Found no intents with examples in {folder}. It should have Rasa's YAML files, "
                "such as data/nlu.yml. `rasa data convert` makes them from Markdown."
            )
        return project

    def _add(self, data: dict[str, Any]) -> None:
        for intent in _names(data.get("intents")):
            self.examples.setdefault(intent, [])
        for item in data.get("nlu") or ():
            if intent := item.get("intent"):
                self.examples.setdefault(intent, []).extend(self._texts(item.get("examples")))
            for kind, title in ("synonym", "Synonyms"), ("regex", "Regexes"), ("lookup", "Lookups"):
                self.others[title] += [item[kind]] if item.get(kind) else []
        for name, variations in (data.get("responses") or {}).items():
            self.responses[name] = [dict(one.items()) for one in variations or ()]
        for name, slot in (data.get("slots") or {}).items():
            if (slot or {}).get("initial_value") is not None:
                self.initial_values[name] = str(slot["initial_value"])
        for kind in ("entities", "slots", "forms"):
            self.others[kind.title()] += _names(data.get(kind))
        actions = _names(data.get("actions"))
        self.others["Custom actions"] += [one for one in actions if not one.startswith("utter_")]
        for story in [*(data.get("rules") or ()), *(data.get("stories") or ())]:
            self._add_story(story)

    def _texts(self, examples: Any) -> Iterator[str]:
        """From a block of lines that start with a dash, or from a list."""
        if isinstance(examples, str):
            examples = [line.strip().removeprefix("-") for line in examples.splitlines()]
        for example in examples or ():
            marked = example.get("text") if isinstance(example, dict) else example
            text, marks = _ENTITY_MARKUP.subn(r"\1", marked or "")
            self.counts["annotations"] += marks
            if text := " ".join(text.split()):
                yield text

    def _add_story(self, story: dict[str, Any]) -> None:
        """Only the opening exchange holds whatever came before, as a route does."""
        first, *steps = story.get("steps") or [{}]
        actions = []
        while steps and "action" in steps[0]:
            actions.append(steps.pop(0)["action"])
        opens = actions and not story.get("condition") and not first.get("entities")
        intents = [one["intent"] for one in first.get("or") or [first] if "intent" in one]
        for intent in intents if opens else ():
            self.reactions[intent].add(tuple(actions))
        self.counts["stories"] += bool(steps) or not (opens and intents)


def _files(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(f for f in folders if f not in _NOT_THE_BOTS and not f.startswith("."))
        found += [Path(parent, name) for name in sorted(names) if name.endswith((".yml", ".yaml"))]
        if len(found) > MAX_FILES:
            raise UserError(f"{folder} has over {MAX_FILES} YAML files. Name one bot's folder.")
    return [file for file in found if _SECTIONS.search(file.read_text("utf-8-sig", "replace"))]


def _names(items: Any) -> list[str]:
    """Of a mapping, or of a list whose items are names or one-key mappings."""
    return [name for item in items or () for name in (item if isinstance(item, dict) else [item])]
