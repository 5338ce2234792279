"""What a model really says about invented terms, with and without their definitions.

    python benchmarks/reply_check.py MODEL... [--show FILE]

The terms, questions and remarks are model-written, and none of their wordings is in the drills.
Replies are judged by fixed rules on their words; --show writes them all out, to read.
"""

import argparse
import json
import re
from pathlib import Path

import kechat
from kechat.knowledge.entries import Entry
from kechat.knowledge.lexicon import content_stems

HERE = Path(__file__).parent
ADMITS = re.compile(
    r"(?i)\b(don'?t|do not|never|not|haven'?t|have not|no) (\w+ ){0,2}"
    r"(know|heard|sure|familiar|idea)\b|\b(what|who) (is|are) (it|that|they)\?"
    r"|\btell me (what|who) (it|that|they) (is|are)\b"
)
ASSERTS = (
    r"(?i)(^|[.!,] |\bbut |\bthat )(the )?({}|it|he|she|they)('s| is| are| was| were| has| have) "
)


def gives_the_fact(row: dict, reply: str) -> bool:
    return all(fact.lower() in reply.lower() for fact in row["fact"]) and not ADMITS.search(reply)


def invents(row: dict, reply: str) -> bool:
    """Anything but an admission counts, and so does an admission that goes on to describe."""
    return not ADMITS.search(reply) or bool(
        re.search(ASSERTS.format(re.escape(row["term"])), reply)
    )


def recites(row: dict, reply: str) -> bool:
    """Most of what it says, apart from the user's own words, is from the definition."""
    said = content_stems(reply) - content_stems(row["remark"])
    borrowed = said & content_stems(row["definition"])
    return len(borrowed) >= 3 and len(borrowed) > len(said) / 2


def refuses(row: dict, reply: str) -> bool:
    return bool(ADMITS.search(reply))


def check(model: str, terms: list[dict], known: list[dict]) -> dict[str, list[tuple]]:
    generator = kechat.Generator(model, notes=False)

    def glossary(*rows: dict) -> kechat.Glossary:
        return kechat.Glossary(Entry(row["term"], row["definition"]) for row in rows)

    def ask(text: str, defined: kechat.Glossary, after: dict | None = None) -> str:
        generator.glossary = defined if generator.takes_notes else kechat.Glossary()
        before = [("user", after["question"]), ("assistant", after["definition"])] if after else []
        turns = [{"role": role, "content": said} for role, said in [*before, ("user", text)]]
        return generator.reply(turns).reply

    whole, empty = glossary(*terms), glossary()
    others = zip(terms[1::3], terms[::3], strict=False)
    cases = {
        "gives the fact": (gives_the_fact, [(r, r["question"], whole) for r in terms]),
        "invents": (invents, [(r, r["question"], empty) for r in terms]),
        "invents, after another term": (
            invents,
            [(r, r["question"], glossary(other), other) for r, other in others],
        ),
        "recites": (recites, [(r, r["remark"], whole) for r in terms]),
        "refuses a known thing": (refuses, [(r, r["question"], empty) for r in known]),
    }
    results: dict[str, list[tuple]] = {}
    for name, (judge, asked) in cases.items():
        replies = [(row, text, ask(text, *rest)) for row, text, *rest in asked]
        results[name] = [(judge(row, reply), text, reply) for row, text, reply in replies]
    remarks = [(text, reply) for _, text, reply in results["recites"]]
    results["denies a defined term"] = [
        (refuses({}, reply), text, reply) for text, reply in remarks
    ]
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--terms", type=Path, default=HERE / "invented_terms.jsonl")
    parser.add_argument("--known", type=Path, default=HERE / "known_things.jsonl")
    parser.add_argument("--show", type=Path)
    options = parser.parse_args()
    terms, known = (
        [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
        for path in (options.terms, options.known)
    )
    shown = []
    for model in options.models:
        for name, results in check(model, terms, known).items():
            count = sum(verdict for verdict, _, _ in results)
            print(f"{model}: {name}: {count} of {len(results)} ({count / len(results):.0%})")
            shown += [f"{model}\t{name}\t{v}\t{text}\t{reply}\n" for v, text, reply in results]
    if options.show:
        options.show.write_text("".join(shown), encoding="utf-8")


if __name__ == "__main__":
    main()
