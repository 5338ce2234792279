"""A small polarity lexicon, model-written, and which part of it a sentiment label stands for."""

from collections.abc import Sequence

# By grade, from -2 to 2.
_LEXICON = {
    2: "excellent wonderful amazing fantastic brilliant superb terrific awesome outstanding "
    "perfect marvelous fabulous splendid magnificent exceptional incredible great",
    1: "good lovely beautiful delightful enjoyable pleasant impressive nice fun remarkable "
    "satisfying refreshing charming helpful inspiring worthwhile",
    0: "okay average ordinary normal standard typical routine usual moderate mixed expected",
    -1: "bad poor disappointing boring dull mediocre pointless annoying frustrating unpleasant "
    "weak tedious wrong ugly painful embarrassing",
    -2: "terrible awful horrible dreadful lousy pathetic useless disgusting stupid ridiculous "
    "worthless miserable atrocious unacceptable appalling horrendous rubbish",
}
_NAMES = {
    1: "positive pos good favorable favourable",
    0: "neutral neu mixed",
    -1: "negative neg bad unfavorable unfavourable",
}
_SIGNS = {name: sign for sign, names in _NAMES.items() for name in names.split()}
_STRONG = {"very", "extremely", "highly", "strongly", "really"}
_NEGATIONS = {"not", "non"}


def _grade(name: str) -> int | None:
    words = set(name.split())
    signs = {_SIGNS[word] for word in words & _SIGNS.keys()}
    if len(signs) != 1:
        return None
    if words & _NEGATIONS:
        return -signs.pop() or None
    return signs.pop() * (2 if words & _STRONG else 1)


def polarity_words(names: Sequence[str]) -> list[list[str]]:
    """Words for each spoken name; none for one that is not a polarity.

    "good" has the strong words too, unless there is a "very good" to take them, and the reverse.
    """
    grades = [_grade(name) for name in names]

    def words(grade: int | None) -> list[str]:
        if grade is None:
            return []
        alike = [g for g in _LEXICON if g == grade or (g * grade > 0 and g not in grades)]
        return [word for g in alike for word in _LEXICON[g].split()]

    return [words(grade) for grade in grades]
