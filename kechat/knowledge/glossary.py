"""A glossary: its files, and finding its terms in text."""

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

from kechat.bulk import in_bulk
from kechat.corpus.dialogues import Turn
from kechat.corpus.rows import Row, clean_text
from kechat.corpus.sources import Source, source_list, source_rows
from kechat.corpus.wizard import is_wizard, wizard_definitions
from kechat.errors import UserError
from kechat.knowledge.entries import Entry, bare_term
from kechat.knowledge.lexicon import lexicon
from kechat.knowledge.matching import Candidate, choose_entry
from kechat.knowledge.mentions import Mention, Span, longest_first
from kechat.knowledge.senses import Context
from kechat.knowledge.words import keys, openings_of, singulars
from kechat.storage import atomic_file

MAX_TERM_WORDS = 30
MAX_NOTES = 2
_NOTE_TURNS = 12  # a term from further back no longer gives a note

TERM_COLUMNS = ("term", "word", "name")
DEFINITION_COLUMNS = ("definition", "description", "meaning")
LAYOUTS = [[TERM_COLUMNS, DEFINITION_COLUMNS]]


class Glossary:
    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries = list(dict.fromkeys(entries))

    @classmethod
    @in_bulk()
    def load(cls, sources: Source | Sequence[Source]) -> "Glossary":
        """Read one file or several. An official Wizard of Wikipedia file gives its passages."""
        entries: list[Entry] = []
        for source in source_list(sources):
            rows = source_rows(source, LAYOUTS)
            found = dict.fromkeys(entry for row in rows for entry in _entries(row))
            if not found:
                raise UserError(f"{source} holds no glossary entries.")
            entries += found
        return cls(entries)

    def save(self, path: str | Path) -> None:
        """Write JSON lines."""
        with atomic_file(Path(path)) as draft, draft.open("w", encoding="utf-8") as file:
            for entry in self.entries:
                row = {name: getattr(entry, name) for name in entry.__dataclass_fields__}
                file.write(json.dumps(row, ensure_ascii=False) + "\n")

    def __len__(self) -> int:
        return len(self.entries)

    def find(self, text: str, context: Iterable[str] = ()) -> list[Mention]:
        """The terms in `text`, in order. `context` is the rest of the conversation."""
        return self.mentions(text, Context([clean_text(text), *context]))

    def mentions(self, text: str, context: Context) -> list[Mention]:
        """As `find`, with a context that several texts can share."""
        if not self.entries:
            return []
        spans = longest_first(text, [self.openings], lambda span: self.resolve(span, context))
        return [mention for _, mention in spans]

    def notes(self, history: Sequence[Turn]) -> list[str]:
        """Definitions for the next reply."""
        return [entry.note for entry in self.noted(history)]

    def noted(self, history: Sequence[Turn]) -> list[Entry]:
        """The entries that give those notes: names before common nouns, and the latest first."""
        texts = [turn.content for turn in history[-_NOTE_TURNS:] if turn.role != "system"]
        around = Context(texts)
        entries: dict[str, Entry] = {}
        for text in reversed(texts):
            for mention in self.mentions(text, around):
                if isinstance(mention.meaning, Entry):
                    entries.setdefault(mention.meaning.name.lower(), mention.meaning)
            if sum(entry.is_name for entry in entries.values()) >= MAX_NOTES:
                break
        return sorted(entries.values(), key=lambda entry: not entry.is_name)[:MAX_NOTES]

    def lookup(self, term: str) -> list[Entry]:
        """The entries that have this term or alias, in any letter case."""
        return [entry for entry, _ in self._index.get(" ".join(keys(bare_term(term))), ())]

    @cached_property
    def openings(self) -> set[str]:
        return openings_of(self._index)

    def resolve(self, span: Span, context: Context) -> Mention | None:
        """The mention that these words are, if any."""
        phrase, last = span.phrase, span.words[-1].key
        forms = [(phrase, False)]
        for singular in singulars(last):
            forms.append((phrase.removesuffix(last) + singular, True))
        if f"{phrase}s" in self._index and (" " in phrase or not lexicon().uses(last)):
            forms.append((f"{phrase}s", False))  # one "Oat Crumble" of the "Oat Crumbles"
        candidates = [
            Candidate(entry, spelling, plural)
            for form, plural in forms
            for entry, spelling in self._index.get(form, ())
        ]
        chosen = choose_entry(span, candidates, context) if candidates else None
        return chosen and span.mention(chosen.entry, plural=chosen.plural)

    @cached_property
    @in_bulk()
    def _index(self) -> dict[str, list[tuple[Entry, str]]]:
        index: dict[str, list[tuple[Entry, str]]] = {}
        for entry in self.entries:
            seen = set()
            for spelling in map(bare_term, (entry.term, *entry.aliases)):
                words = keys(spelling)
                if 0 < len(words) <= MAX_TERM_WORDS and (phrase := " ".join(words)) not in seen:
                    seen.add(phrase)
                    index.setdefault(phrase, []).append((entry, spelling))
        return index


def _entries(row: Row) -> Iterator[Entry]:
    if is_wizard(row):
        yield from (Entry(term, definition) for term, definition in wizard_definitions(row))
        return
    term, definition = (
        row.text(row.first_of(names) or names[0]) for names in (TERM_COLUMNS, DEFINITION_COLUMNS)
    )
    if len(term) > 2 * MAX_TERM_WORDS and len(keys(term)) > MAX_TERM_WORDS:
        raise row.error(f"the term has over {MAX_TERM_WORDS} words. Are the columns swapped?")
    aliases = row.texts(row.first_of(("aliases", "alias", "synonyms")) or "aliases", "|;,")
    yield Entry(term, definition, row.text("hypernym", required=False), tuple(aliases))
