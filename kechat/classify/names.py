"""Label names: from how a programmer spells them to how a person says them."""

import re

from kechat.corpus.labelled import Label

# PlayMusic and PINChange split; iPhone and ATMs do not.
_CASE_CHANGE = re.compile(r"(?<=\w[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_JOINERS = re.compile(r"[\s_/:|?]+|(?<=\w)[-.](?=[^\W\d])")


def spoken(name: str) -> str:
    """`card_arrival` is "card arrival", and `PlayMusic` is "play music"."""
    words = _JOINERS.sub(" ", _CASE_CHANGE.sub(" ", name)).replace("&", " and ").split()
    return " ".join(words).lower() or name


def phrases(label: Label) -> list[str]:
    """The texts that say what a label means."""
    said = [spoken(label.name), label.description, ", ".join(label.words)]
    return [phrase for phrase in dict.fromkeys(said) if phrase]


def spelling_key(name: str) -> str:
    """Equal for names that differ only in case or spacing."""
    return " ".join(name.casefold().split())
