"""Whether words that are spelled like a glossary term really mean it, and which entry if so.

An invented name always does. The care goes into terms that are also everyday words, which large
glossaries are full of: the alias "IT", the film "Up", the band "Queen", the firm "Apple".
"""

from typing import NamedTuple

from kechat.knowledge.entries import Entry
from kechat.knowledge.lexicon import lexicon
from kechat.knowledge.mentions import Span
from kechat.knowledge.senses import SUPPORTED, Context, choose_sense
from kechat.knowledge.words import ARTICLES, PREPOSITIONS, STOP_WORDS, keys, word_set

# Classes of things whose names are often borrowed from everyday speech.
_WORKS = word_set(
    "film movie song single album novel book series show sitcom program programme drama comedy "
    "musical play game episode band duo group magazine newspaper poem opera soundtrack franchise "
    "character label miniseries thriller manga anime documentary"
)
_NAMED_FIELDS = {"group", "location", "person", "object"}


class Candidate(NamedTuple):
    entry: Entry
    spelling: str  # the term or the alias that matched
    plural: bool

    @property
    def is_alias(self) -> bool:
        return self.spelling not in (self.entry.name, self.entry.term)


def choose_entry(span: Span, candidates: list[Candidate], context: Context) -> Candidate | None:
    plausible = [
        candidate
        for candidate in candidates
        if span.is_punctuated_like(candidate.spelling) and _is_meant(span, candidate, context)
    ]
    if len(plausible) < 2:
        return plausible[0] if plausible else None

    def score(candidate: Candidate) -> float:
        entry = candidate.entry
        lower_case = span.text.islower()
        case_agrees = not lower_case if entry.is_name else not span.may_be_a_name
        # A long definition overlaps with anything, so its fit counts for less.
        fit = context.fit(entry.signature, span.phrase) / max(1, len(entry.signature) / 8) ** 0.5
        prior = 0.8 * case_agrees - 0.4 * candidate.is_alias - 0.2 * candidate.plural
        return fit + prior + 0.5 * _is_best_known(span, entry)

    return max(plausible, key=score)


def is_work(entry: Entry) -> bool:
    """Whether it is a film, a song, a band or the like."""
    return entry.is_name and bool(_WORKS.intersection(keys(entry.head)[-1:]))


def _is_best_known(span: Span, entry: Entry) -> bool:
    """Whether WordNet has this bearer of the name, as it has London, England."""
    return entry.is_name and entry.sense is not None and entry.sense.is_name and span.text.istitle()


def _is_meant(span: Span, candidate: Candidate, context: Context) -> bool:
    entry, spelling = candidate.entry, candidate.spelling
    as_spelled = span.text.removesuffix("s" * candidate.plural) == spelling.strip(".!?")
    if len(span.phrase) == 1 and span.phrase.isascii():
        return as_spelled and span.is_capitalised and not candidate.is_alias
    if all(word.key in STOP_WORDS for word in span.words):
        after_the = span.before is not None and span.before.key == "the"
        return as_spelled and span.is_capitalised and (after_the or not candidate.is_alias)
    everyday = all(lexicon().is_everyday(word.key) for word in span.words)
    if spelling.isupper() and len(span.phrase) <= 5 and (everyday or candidate.is_alias):
        return as_spelled and (span.is_capitalised or not everyday)
    if not everyday and not _opens_with_a_preposition(span, spelling):
        is_known_name = len(span.words) == 1 and bool(lexicon().uses(span.phrase))
        return not (is_known_name and span.is_part_of_a_name)
    if span.is_part_of_a_name and len(span.words) == 1:
        return False
    supported = context.fit(entry.signature, span.phrase) >= SUPPORTED
    if entry.is_name:
        return _is_the_name(span, candidate, context, supported=supported)
    return _is_the_common_noun(span, candidate, context, supported=supported)


def _opens_with_a_preposition(span: Span, spelling: str) -> bool:
    """Like "in America" for the film "In America"."""
    return span.words[0].text in PREPOSITIONS and spelling[0].isupper()


def _is_the_name(span: Span, candidate: Candidate, context: Context, *, supported: bool) -> bool:
    entry = candidate.entry
    content_words = sum(word.key not in STOP_WORDS for word in span.words)
    if span.is_capitalised and (span.text[0].isupper() or span.words[0].key in ARTICLES):
        return supported or not (candidate.is_alias and content_words == 1)
    if is_work(entry):
        distinctive = content_words > 1 and span.words[0].key not in PREPOSITIONS
        clear = context.fit(entry.signature, span.phrase) >= 2 * SUPPORTED
        return clear and (distinctive or span.may_be_a_name) and span.is_noun
    if content_words > 1:
        return supported or not candidate.is_alias
    if not span.is_noun:
        return False
    noun = lexicon().base_noun(span.phrase)
    rivals = [s for s in lexicon().senses(noun) if not s.is_name] if noun else []
    rival_fit = max((context.fit(sense.signature, span.phrase) for sense in rivals), default=0.0)
    if rival_fit > context.fit(entry.signature, span.phrase) + SUPPORTED:
        return False
    kind = lexicon().base_noun(" ".join(keys(entry.head)))
    if candidate.is_alias or (kind and lexicon().senses(kind)[0].field in _NAMED_FIELDS):
        # People, places and firms get a capital, or else stand where only a name can.
        written_as_name = span.text[0].isupper() or span.may_be_a_name
        return written_as_name and not candidate.plural and (supported or not candidate.is_alias)
    return True


def _is_the_common_noun(
    span: Span, candidate: Candidate, context: Context, *, supported: bool
) -> bool:
    if len(span.words) > 1:
        return supported or not (candidate.is_alias and span.words[0].key in STOP_WORDS)
    if not span.is_noun:
        return False
    own, noun = candidate.entry.sense, lexicon().base_noun(span.phrase)
    if (
        candidate.is_alias
        and own
        and noun
        and own.synset not in {s.synset for s in lexicon().senses(noun)}
    ):
        return False  # WordNet knows both words, and not as synonyms
    if candidate.is_alias and not own and noun in keys(candidate.entry.name)[:-1]:
        return False  # "cats" for "cat communication"
    if candidate.is_alias or span.may_be_a_name:
        nothing_to_go_by = len(context.turn_counts) <= 3 and not candidate.is_alias
        return supported or nothing_to_go_by
    if supported or not (own and noun):
        return True
    chosen = choose_sense([s for s in lexicon().senses(noun) if not s.is_name], noun, context)
    return chosen is None or chosen.field == own.field
