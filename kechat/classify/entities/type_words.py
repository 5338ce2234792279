"""Label words for entity types: each noun that the model can say goes to its nearest type."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import Tensor

from kechat.cache import cached_folder, content_key
from kechat.classify import ridge
from kechat.classify.cloze import masked_lm
from kechat.classify.entities.prompts import NAMED, InText, MentionReading
from kechat.classify.names import spoken
from kechat.classify.reading import Models, Reading
from kechat.classify.stages import Similarity, Verbalizer
from kechat.classify.templates import SOFT
from kechat.corpus.labelled import Label
from kechat.knowledge.lexicon import lexicon

_NOUNS = 4_000
_VIEW_SHARES = (0.6, 0.0, 0.4)  # the first encoder, its inner layers, and the others
_VIEWS = "views.safetensors"
_WORDS_IN_ALL = 400  # few types are broad ones, and each needs many words
_LEAST_WORDS = 10
_LEAST_COSINE = 0.2
_PRIOR_SHARE = 0.4  # a type that the model often says is also often right
_OTHER_WEIGHT = 0.15
_NO_MENTION = InText("", "It", ".")


def levels(name: str) -> list[list[str]]:
    """`location/city, town` has two levels, and the second has two names."""
    parts = [[spoken(p) for p in level.split(",") if p.strip()] for level in name.split("/")]
    return [level for level in parts if level] or [[name]]


def own_words(label: Label) -> list[str]:
    """Each level of the name, the last first, and the user's words."""
    named = [word for level in reversed(levels(label.name)) for word in level]
    return list(dict.fromkeys([*named, *label.words]))


def nearest_nouns(cosines: Tensor, most: int) -> list[list[int]]:
    """For each type, the nearest of the nouns that are nearer to it than to any other.

    `cosines` is [nouns, types].
    """
    best, owners = cosines.max(1)
    order = best.argsort(descending=True, stable=True)
    order = order[best[order] > _LEAST_COSINE]
    return [order[owners[order] == place][:most].tolist() for place in range(cosines.shape[1])]


@dataclass(frozen=True)
class TypeWords:
    models: Models
    words: list[list[str]]  # for each type
    others: list[str]  # nouns that are near no type
    similarity: Similarity  # of a mention's own words to the types

    @classmethod
    def of(cls, labels: Sequence[Label], models: Models, *, expand: bool) -> "TypeWords":
        said = [
            [p for p in (spoken(t.name), t.description, *levels(t.name)[-1], *t.words) if p]
            for t in labels
        ]
        names = Reading([phrase for some in said for phrase in some], models).views()
        nouns, views = _nouns(models) if expand else ([], [])
        views = views or names
        centre, weights = ridge.centre_of(views), ridge.view_weights(_VIEW_SHARES, len(views))
        points = ridge.blend(names, centre, weights).split([len(some) for some in said])
        targets = F.normalize(torch.stack([some.mean(0) for some in points]))
        similarity = Similarity(centre, weights, targets, 1.0)
        words = [own_words(label) for label in labels]
        if not nouns:
            return cls(models, words, [], similarity)
        placed = ridge.blend(views, centre, weights)
        cosines = torch.stack([(placed @ some.T).amax(1) for some in points], dim=1)
        taken = {word for own in words for word in own}
        most = max(_LEAST_WORDS, _WORDS_IN_ALL // len(labels))
        for own, places in zip(words, nearest_nouns(cosines, most), strict=True):
            own += [nouns[place] for place in places if nouns[place] not in taken]
        far = (cosines.amax(1) <= _LEAST_COSINE).nonzero().flatten().tolist()
        rest = [nouns[i] for i in far if nouns[i] not in taken and _names_a_kind(nouns[i])]
        return cls(models, words, rest, similarity)

    def verbalizer(self, template: str, scale: float, *, others: bool = False) -> Verbalizer:
        """With `others`, a last column stands for a thing of none of the types."""
        listed = [*self.words, self.others] if others else self.words
        words, pieces, owners = masked_lm(self.models.masked_lm).laid_out(listed)
        # Every word weighs the same, so a type loses nothing by having many.
        weights = torch.where(owners < len(self.words), 1, _OTHER_WEIGHT) / max(
            map(len, self.words)
        )
        even = torch.zeros(len(words))
        plain = Verbalizer(template, words, pieces, owners, even, weights, "probability", scale)
        if SOFT in template:  # its tokens mean nothing yet
            return plain
        prior = plain.log_probs(MentionReading([_NO_MENTION], self.models))[0]
        return replace(plain, log_prior=_PRIOR_SHARE * prior)


def _names_a_kind(noun: str) -> bool:
    """Any mention is a "name" or a "word", so those say nothing against a type."""
    sense = lexicon().senses(noun)[0]
    above = {synset.name().partition(".")[0] for synset in sense.ancestors}
    about_words = above & {"language_unit", "grammatical_category", "written_symbol", "signal"}
    return not about_words and sense.field not in ("Tops", "cognition", "attribute", "relation")


def _nouns(models: Models) -> tuple[list[str], list[Tensor]]:
    """The singular nouns of one token that the model is likeliest to say, and their views."""
    known, words = lexicon(), masked_lm(models.masked_lm).words
    chances = MentionReading([_NO_MENTION], models).fills(NAMED, list(words.values()))[0]
    ranked = (word for _, word in sorted(zip((-chances).tolist(), words, strict=True)))
    singular = (w for w in ranked if known.noun_share(w) > 0.3 and known.base_noun(w) == w)
    if not (nouns := sorted(islice(singular, _NOUNS))):
        return [], []

    def embed(folder: Path) -> None:
        views = Reading(nouns, models, "Reading nouns").views()
        save_file({str(n): view.half() for n, view in enumerate(views)}, folder / _VIEWS)

    # One noun's views stand for the encoders, whatever their names.
    key = content_key([nouns, [view.tolist() for view in Reading(nouns[:1], models).views()]])
    saved = load_file(cached_folder("nouns", key, embed, keep=4) / _VIEWS)
    return nouns, [saved[str(n)].float() for n in range(len(saved))]
