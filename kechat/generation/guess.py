"""Asking a model what a word means, from the sentence around it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from kechat.corpus.dialogues import Turn
from kechat.errors import UserError
from kechat.generation.decoding import decode
from kechat.generation.records import Guess
from kechat.knowledge.definitions import head_noun
from kechat.knowledge.lexicon import lexicon
from kechat.knowledge.words import ARTICLES, STOP_WORDS, keys, split_words
from kechat.models.loading import DialogueModel

_ARTICLE_AT_END = re.compile(r"\s*\b[Aa]n?\s*$")
_LEAD_WORDS = 12
_BEAMS = 4
_QUESTION = 'Someone said: "{text}"\nFrom that, what kind of thing is "{term}"?'
_SHOWN = [
    ("My flimbo keeps barking at the postman", "flimbo", "a dog that is kept as a pet"),
    ("We drove to Karsten Vale and saw its old church", "Karsten Vale", "a village with a church"),
    ("I dyed the wool with some ochrine", "ochrine", "a dye that is used to colour cloth"),
]


def guess(model: DialogueModel, text: str, term: str) -> Guess:
    around = _around(text, term)
    tasks = model.settings.objectives
    if len(tasks) < 2:
        return _by_continuing(model, around, term)
    return Guess(
        _definition(model, around) if "definition" in tasks else "",
        _hypernym(model, around, term) if "hypernym" in tasks else "",
    )


def ask_for_guess(go_on: Callable[[Sequence[Turn], str], str], text: str, term: str) -> Guess:
    """A chat model has no task tokens, so it is shown a few answers and finishes another."""
    near = _near(_around(text, term), term)
    history = []
    for said, name, meaning in _SHOWN:
        question = _QUESTION.format(text=said, term=name)
        history += [Turn("user", question), Turn("assistant", f'"{name}" is {meaning}.')]
    history.append(Turn("user", _QUESTION.format(text=near, term=term)))
    definition = go_on(history, f'"{term}" is').partition("\n")[0].rstrip(". ")
    return Guess(definition, head_noun(definition))


def _by_continuing(model: DialogueModel, around: list[str], term: str) -> Guess:
    """A reply model with no task tokens finishes a reply that starts to define the term."""
    prompt = model.format.prompt([Turn("user", _near(around, term))])
    opening = model.format.encode(f"{term} is a type of")[: model.format.target_limit // 2]
    [written] = decode(
        model,
        [replace(prompt, prefix=prompt.prefix + opening)],
        num_beams=_BEAMS,
        max_new_tokens=min(24, model.format.target_limit // 2),
    )
    definition = "a type of " + re.split(r"[.!?]", written)[0].strip()
    return Guess(definition, head_noun(definition))


def _near(around: list[str], term: str) -> str:
    before, *after = around
    return f"{before[-300:]}{term}{term.join(after)[:300]}"


def _around(text: str, term: str) -> list[str]:
    words, wanted = split_words(text), keys(term)
    pieces, position = [], 0
    for index, word in enumerate(words):
        found = words[index : index + len(wanted)]
        if wanted and word.start >= position and [w.key for w in found] == wanted:
            pieces.append(text[position : word.start])
            position = found[-1].end
    if not pieces:
        raise UserError(f"'{term}' does not occur in the text as a whole word.")
    return [*pieces, text[position:]]


def _definition(model: DialogueModel, around: list[str]) -> str:
    prompt = model.format.task_prompt("definition", around, None)
    return decode(model, [prompt], num_beams=_BEAMS)[0]


def _hypernym(model: DialogueModel, around: list[str], term: str) -> str:
    """Let the model copy the sentence up to the term, and read what it writes in its place."""
    before = "".join(re.findall(r"\S+\s*", around[0])[-_LEAD_WORDS:])
    prompt = model.format.task_prompt("hypernym", [before, *around[1:]], term)
    lead = model.format.encode(_ARTICLE_AT_END.sub("", before).rstrip())
    lead = lead[: model.format.target_limit // 2]
    copies = {
        model.format.encode(f"{space}{t}") for space in ("", " ") for t in (term, term.lower())
    }
    written = decode(
        model,
        [replace(prompt, prefix=prompt.prefix + lead)],
        # Copying is barred at the term's first piece, or its second if the first is a space.
        bad_words_ids=[
            list(ids[: 1 if model.vocabulary.text(ids[:1]) else 2]) for ids in copies if ids
        ],
        max_new_tokens=min(8, model.format.target_limit // 2),
        num_beams=2 * _BEAMS,
        num_return_sequences=2 * _BEAMS,
        length_penalty=0.0,  # the likeliest words, with no reward for going on
    )
    nouns = [noun for text in written if (noun := _opening_noun(text, keys(around[1])[:1]))]
    # A model that may not copy the term often misspells it instead.
    english = (noun for noun in nouns if lexicon().base_noun(" ".join(keys(noun)[-1:])))
    return next(english, nouns[0] if nouns else "")


def _opening_noun(text: str, following: list[str]) -> str:
    noun: list[str] = []
    for word in split_words(re.split(r"[.,;:!?]", text)[0]):
        if noun and (word.key in following or word.key in STOP_WORDS):
            break
        if word.key not in ARTICLES:
            noun.append(word.text.lower() if word.opens_sentence else word.text)
    return " ".join(noun)
