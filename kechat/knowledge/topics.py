"""The word of an utterance that is worth learning about, and the utterance rewritten around it."""

import math
from dataclasses import dataclass

from kechat.corpus.dialogues import Dialogue
from kechat.knowledge.entries import Entry
from kechat.knowledge.glossary import Glossary
from kechat.knowledge.lexicon import lexicon
from kechat.knowledge.matching import is_work
from kechat.knowledge.mentions import Mention, Span, longest_first
from kechat.knowledge.senses import SUPPORTED, Context, choose_sense
from kechat.knowledge.words import (
    STOP_WORDS,
    VAGUE_NOUNS,
    plural,
    singulars,
    stem,
    with_article_for,
)

_VAGUE_FIELDS = {"Tops", "time", "quantity", "attribute", "relation", "motive", "shape", "feeling"}
_CONCRETE_FIELDS = {"food", "animal", "plant", "artifact", "substance", "body"}
_MIN_SCORE = 1.5


@dataclass(frozen=True)
class Topic:
    """An utterance, and each place where it mentions its topic."""

    text: str
    mentions: tuple[Mention, ...]
    bare: tuple[bool, ...]  # for each mention, whether no determiner comes before it
    score: float

    def around(self) -> list[str]:
        """The pieces of the utterance that the mentions leave."""
        starts = [0, *(mention.end for mention in self.mentions)]
        ends = [*(mention.start for mention in self.mentions), len(self.text)]
        return [self.text[start:end] for start, end in zip(starts, ends, strict=True)]

    def generalised(self) -> str:
        """ "I sent a paper to EMNLP" gives "I sent a paper to the conference"."""
        *pieces, last = self.around()
        text = ""
        for piece, mention, bare in zip(pieces, self.mentions, self.bare, strict=True):
            text += piece
            noun = plural(mention.hypernym) if mention.plural else mention.hypernym
            if agreed := with_article_for(text, noun):
                text = agreed
            elif bare and mention.meaning.is_name and not mention.plural:
                noun = f"the {noun}"
            if mention.text[0].isupper() and text.rstrip()[-1:] in ".!?":
                noun = noun[0].upper() + noun[1:]
            text += noun
        return text + last


def find_topics(dialogue: Dialogue, glossary: Glossary) -> list[Topic | None]:
    """For each turn its topic, or None where no word is both telling and clear in meaning."""
    context = Context(turn.content for turn in dialogue.turns)
    return [
        None if turn.role == "system" else _topic(turn.content, glossary, context)
        for turn in dialogue.turns
    ]


def _topic(text: str, glossary: Glossary, context: Context) -> Topic | None:
    def resolve(span: Span) -> Mention | bool | None:
        return glossary.resolve(span, context) or _wordnet_mention(span, context)

    spans_found = longest_first(text, [glossary.openings, lexicon().openings], resolve)
    found = [(span, mention) for span, mention in spans_found if isinstance(mention, Mention)]
    scored = [(_score(span, mention, context), mention) for span, mention in found]
    score, best = max(scored, key=lambda pair: pair[0], default=(0.0, None))
    if best is None or score < _MIN_SCORE:
        return None
    # Every mention is hidden, or one of them would give the others away.
    spans = [
        (span, mention) for span, mention in found if mention.term.lower() == best.term.lower()
    ]
    mentions = tuple(span.mention(best.meaning, plural=mention.plural) for span, mention in spans)
    bare = tuple(not span.has_determiner and span.words[0].key != "the" for span, _ in spans)
    return Topic(text, mentions, bare, score)


def _wordnet_mention(span: Span, context: Context) -> Mention | bool | None:
    """True stands for a phrase of unclear meaning, which still hides the words inside it."""
    words = span.words
    if words[0].key in STOP_WORDS or words[-1].key in STOP_WORDS or len(span.phrase) < 3:
        return None
    noun = lexicon().base_noun(span.phrase)
    if not noun or not span.is_punctuated_like(""):
        return None
    names = [sense for sense in lexicon().senses(noun) if sense.is_name]
    common = [sense for sense in lexicon().senses(noun) if not sense.is_name]
    as_name = bool(names) and (span.is_capitalised or not common)
    if (
        as_name
        and len(words) == 1
        and (
            "a" in lexicon().uses(noun) or (not span.is_capitalised and lexicon().is_everyday(noun))
        )
    ):
        return True  # "Nordic", "nice"
    if span.is_part_of_a_name or not (as_name or span.is_noun):
        return True
    sense = choose_sense(names if as_name else common, noun, context)
    if sense is None:
        return True
    if as_name:
        # WordNet's "Jordan" or "Swift" is one bearer of the name, and seldom the one meant.
        doubtful = sense.field == "person" or bool(common) or span.text.isupper()
        doubtful = len(words) == 1 and (
            doubtful or (span.text.islower() and sense.field != "location")
        )
    else:
        doubtful = span.may_be_a_name or (len(words) > 1 and words[0].key.endswith(("ing", "ed")))
        if noun.endswith("ing") and sense.field == "artifact" and lexicon().noun_share(noun) < 0.3:
            return True  # "coping" is a brick in WordNet
    if doubtful and context.fit(sense.signature, noun) < SUPPORTED * (2 if as_name else 1):
        return True
    return span.mention(sense, plural=noun != span.phrase)


def _score(span: Span, mention: Mention, context: Context) -> float:
    """How surely the mention is what the speakers are talking about."""
    meaning, last = mention.meaning, span.words[-1].key
    invented = isinstance(meaning, Entry) and not lexicon().uses(last)
    vague = len(span.words) == 1 and not VAGUE_NOUNS.isdisjoint((last, *singulars(last)))
    if not (mention.hypernym and mention.definition) or (vague and not span.is_capitalised):
        return 0.0
    if span.is_modifier and not invented:
        return 0.0
    sense = meaning.sense if isinstance(meaning, Entry) else meaning
    if sense and sense.field in _VAGUE_FIELDS and not isinstance(meaning, Entry):
        return 0.0
    borrowed = isinstance(meaning, Entry) and is_work(meaning) and not invented
    if borrowed and context.fit(meaning.signature, span.phrase) < SUPPORTED:
        return 0.0  # "Love Story" is a film in the glossary, and may be a song here
    turns = min(context.turn_counts[stem(word.key)] or 1 for word in span.words)
    return (
        lexicon().rarity(stem(last))
        + math.log2(turns)
        + 1.0 * isinstance(meaning, Entry)
        + 1.0 * meaning.is_name
        + 1.0 * invented
        + 0.7 * (len(span.words) > 1)
        + 0.8 * bool(sense and sense.field in _CONCRETE_FIELDS)
    )
