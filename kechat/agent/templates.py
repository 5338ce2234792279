"""Fixed answers with {placeholders}. A value that is filled in is never read again."""

import re
from collections.abc import Iterable, Mapping

_PLACEHOLDER = re.compile(r"\{\{|\}\}|\{([^{}\n]+)\}")


def placeholders(templates: Iterable[str]) -> list[str]:
    found = (name.strip() for text in templates for name in _PLACEHOLDER.findall(text) if name)
    return list(dict.fromkeys(found))


def filled(template: str, values: Mapping[str, str]) -> str:
    return _PLACEHOLDER.sub(lambda m: values[m[1].strip()] if m[1] else m[0][0], template)


def escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
