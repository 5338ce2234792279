"""Turning a Rasa bot's intents, examples and text responses into a bot file."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, product
from pathlib import Path

from kechat.agent.bot import read_bot
from kechat.agent.document import Document
from kechat.agent.example import BOT_FILE
from kechat.agent.rasa_project import RasaProject
from kechat.agent.rules import NOT_UNDERSTOOD
from kechat.agent.splicing import inline
from kechat.agent.tasks import text_key
from kechat.agent.templates import escaped
from kechat.storage import require_vacant, write_text

_SLOT = re.compile(r"\{([^{}\n]+)\}")
_FALLBACKS = ("utter_default", "utter_ask_rephrase", "utter_please_rephrase")
_MAX_VARIATIONS = 20


@dataclass(frozen=True)
class Imported:
    file: Path
    intents: int
    examples: int
    routes: dict[str, list[str]]  # each intent that has an answer, and the responses that it says
    left_out: dict[str, list[str]]  # what could not be carried over, by reason


def import_rasa(rasa_folder: str | Path, folder: str | Path) -> Imported:
    """Write a bot file into a new or empty folder."""
    require_vacant(Path(folder))
    project = RasaProject.read(Path(rasa_folder).expanduser())
    left_out: dict[str, list[str]] = defaultdict(list)
    examples = _examples(project, left_out)
    texts = _texts(project, left_out)
    routes = {
        intent: said for intent in examples if (said := _responses_to(intent, project, texts))
    }
    reactions = [*project.reactions.get("nlu_fallback", ()), *zip(_FALLBACKS)]
    fallback = next((list(run) for run in reactions if texts.keys() >= set(run)), [])
    used = {name for said in (*routes.values(), fallback) for name in said}
    unused = {name: variations for name, variations in texts.items() if name not in used}
    left_out["Intents that still need a route"] = [one for one in examples if one not in routes]
    left_out["Responses with no intent, kept as comments"] = list(unused)
    left_out |= project.others
    for kind, title in (
        ("annotations", "Entity annotations"),
        ("stories", "Longer rules and stories"),
    ):
        left_out[title] = [f"{count} of them"] if (count := project.counts[kind]) else []
    file = Path(folder) / BOT_FILE
    lines = _lines(examples, routes, fallback, texts, unused)
    document = Document("".join(f"{line}\n" for line in lines), file)
    read_bot(document, {})
    write_text(file, document.text)
    reasons = {reason: list(dict.fromkeys(names)) for reason, names in left_out.items() if names}
    return Imported(file, len(examples), sum(map(len, examples.values())), routes, reasons)


def _examples(project: RasaProject, left_out: dict[str, list[str]]) -> dict[str, list[str]]:
    owners: dict[str, str] = {}
    examples: dict[str, list[str]] = defaultdict(list)
    for intent, texts in project.examples.items():
        for text in dict.fromkeys(texts):
            if (owner := owners.setdefault(text_key(text), intent)) == intent:
                examples[intent].append(text)
            else:
                left_out["Examples of two intents"].append(f"'{text}' (kept under {owner})")
        if intent not in examples and not any(o.startswith(f"{intent}/") for o in project.examples):
            left_out["Intents with no examples"].append(intent)
    return examples


def _texts(project: RasaProject, left_out: dict[str, list[str]]) -> dict[str, list[str]]:
    """Each response's plain variations. A slot with an initial value is fixed at that."""
    constants = project.initial_values
    texts = {}
    for name, variations in project.responses.items():
        plain = [v for v in variations if v.get("text") and not v.keys() & {"condition", "channel"}]
        if any(one.keys() - {"text"} for one in variations):
            left_out["Buttons, images and conditions of"].append(name)
        filled = [_SLOT.sub(lambda m: constants.get(m[1], m[0]), str(v["text"])) for v in plain]
        if fixed := [escaped(text) for text in filled if not _SLOT.search(text)]:
            texts[name] = fixed
            if any(_SLOT.search(str(one["text"])) for one in plain):
                left_out["Responses fixed at their slots' initial values"].append(name)
        elif filled:
            left_out["Responses that need slots"].append(name)
    return texts


def _responses_to(intent: str, project: RasaProject, texts: dict[str, list[str]]) -> list[str]:
    """What its rules and stories agree on; or, if it is in none, the response with its name."""
    if runs := project.reactions.get(intent):
        run = min(runs)
        return list(run) if len(runs) == 1 and texts.keys() >= set(run) else []
    names = (f"utter_{intent}", f"utter_{re.sub('^(ask|check)_', '', intent)}")
    return [name for name in names if name in texts][:1]


def _lines(
    examples: dict[str, list[str]],
    routes: dict[str, list[str]],
    fallback: list[str],
    texts: dict[str, list[str]],
    unused: dict[str, list[str]],
) -> Iterator[str]:
    def say(names: Iterable[str]) -> str:
        ways = islice(product(*(texts[name] for name in names)), _MAX_VARIATIONS)
        variations = ["\n".join(way) for way in ways]
        return inline(variations if len(variations) > 1 else variations[0])

    yield "# Made from a Rasa bot. `kechat chat .` talks to it."
    yield from ("intents:", "  labels:")
    for intent, own in examples.items():
        yield from (f"    {inline(intent)}:", "      examples:")
        yield from (f"        - {inline(text)}" for text in own)
    yield from ("", "routes:")
    for intent, names in routes.items():
        yield from (f"  - when: {inline({'intent': intent})}", f"    say: {say(names)}")
    for name in unused:
        yield from (f"  # - when: {{intent: ...}}  # {inline(name)}", f"  #   say: {say([name])}")
    yield "  # Every other turn. Write `- generate: {}` instead to let a chat model reply."
    yield f"  - say: {say(fallback) if fallback else inline(NOT_UNDERSTOOD)}"
