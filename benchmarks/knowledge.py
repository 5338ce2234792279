"""Whether knowledge pays: each recipe's perplexity on seen, unseen and invented names.

    python benchmarks/knowledge.py DATA FOLDER [--runs NAME...] [--cases NAME...]

DATA holds wow/, topical_chat/ and glossary/. Runs and their losses are kept in FOLDER, and what is
there is not made again. No run's glossary has an entity of the test files.
"""

import argparse
from functools import cache, partial
from pathlib import Path

import numpy as np

import kechat
from kechat.corpus.dialogues import Dialogue, read_dialogues
from kechat.evaluation.measuring import score_replies
from kechat.evaluation.perplexity import paired_interval
from kechat.knowledge.entries import bare_term
from kechat.knowledge.renaming import rename_entities
from kechat.knowledge.words import keys, stem
from kechat.models.loading import DialogueModel
from kechat.models.replies import NoteGiver, replies_of, reply_example
from kechat.models.run_folder import read_run
from kechat.models.scoring import Scorer
from kechat.training.batches import Batches
from kechat.training.material import read_material
from kechat.training.objectives import ExampleMaker
from kechat.training.recipe import Recipe

RUNS = {
    "plain": ("plain-bart", {"glossary": None}),
    "plain-1": ("plain-bart", {"glossary": None, "seed": 1}),
    "kg": ("kg-bart", {"glossary": None}),
    "ke": ("ke-bart", {}),
    "ke-no-definition": ("ke-bart", {"objectives.definition": 0}),
    "ke-no-hypernym": ("ke-bart", {"objectives.hypernym": 0}),
    "default": ("default", {}),
    "default-1": ("default", {"seed": 1}),
}
FILES = {
    "seen": "wow/seen",
    "defined": "wow/unseen_defined",
    "invented": "wow/unseen_defined",
    "unseen": "wow/unseen",
    "topical": "topical_chat/unseen",
}
HALVED = ("seen", "seen+", "unseen", "topical")  # of these, every second dialogue is scored
# A case with "+" gets the glossary at test time.
CASES = ["seen", "seen+", "defined", "defined+", "invented", "invented+", "unseen", "topical"]


@cache
def glossary(data: Path) -> kechat.Glossary:
    return kechat.Glossary.load(data / "glossary/wikipedia_leads.jsonl")


def dialogues(data: Path, case: str) -> list[Dialogue]:
    return read_dialogues(data / f"{FILES[case.rstrip('+')]}.jsonl")


def train(data: Path, folder: Path, run: str) -> None:
    tested = [d for case in ("defined", "unseen", "topical") for d in dialogues(data, case)]
    held_out = {e for d in tested for term in d.entities for e in glossary(data).lookup(term)}
    trainable = folder / "glossary.jsonl"
    kechat.Glossary(e for e in glossary(data).entries if e not in held_out).save(trainable)
    recipe, changes = RUNS[run]
    common = {"data.train": str(data / "wow/train.jsonl"), "data.valid": None, "max_steps": 150}
    common |= {"glossary": str(trainable), "output": str(folder / run)}
    kechat.train(recipe, common | changes, resume=True)


def losses(data: Path, model: DialogueModel, case: str, precision: str) -> np.ndarray:
    """[4, dialogues]: the loss and the tokens, in all and then outside the invented names."""
    chosen, known = dialogues(data, case)[:: 2 if case in HALVED else 1], glossary(data)
    if renamed := case.startswith("invented"):
        result = rename_entities(chosen, known)
        chosen, known = result.dialogues, kechat.Glossary([*known.entries, *result.entries])
    giver = NoteGiver(known if case.endswith("+") else kechat.Glossary())
    replies = [reply for dialogue in chosen for reply in replies_of(dialogue)]
    examples = [reply_example(model.format, reply, giver, whole=True) for reply in replies]
    scorer = Scorer(model.network)
    scores = score_replies(scorer, model, case, replies, examples, precision, renamed)
    whole = scores.losses, scores.tokens
    return np.array([scores.by_dialogue(row) for row in (*whole, *(scores.outside_names or whole))])


@cache
def unread(data: Path, folder: Path) -> np.ndarray:
    """Which dialogues of unseen_defined are about entities that no run can have read of.

    The glossary does not define them, but a gold sentence or WordNet might: so they must occur
    nowhere in the training file, and in no drill.
    """
    texts = [t for d in read_dialogues(data / "wow/train.jsonl") for t in d.turns]
    said = [f"{turn.content} {turn.knowledge}" for turn in texts]
    recipe = Recipe.model_validate(read_run(folder / "default")["training"]["recipe"])
    material, model = read_material(recipe), DialogueModel(folder / "default")
    steps = Batches(
        recipe, material.train, ExampleMaker(recipe, model.format, material), keep_together=False
    )
    drills = filter(None, map(steps.maker.drill, range(steps.steps * steps.drills)))
    said += [model.vocabulary.text(drill.target).partition(" is ")[0] for drill in drills]
    words = f" {' '.join(map(stem, keys(' '.join(said))))} "
    return np.array(
        [
            not any(f" {' '.join(map(stem, keys(bare_term(e))))} " in words for e in d.entities)
            for d in dialogues(data, "defined")
        ]
    )


def cell(ours: np.ndarray, plain: np.ndarray | None) -> str:
    """The perplexity, and its change from plain's with a paired 95% interval."""
    value = np.exp(ours[0].sum() / ours[1].sum())
    if plain is None or np.array_equal(ours, plain):
        return f"{value:.2f}"
    base = np.exp(plain[0].sum() / plain[1].sum())
    low, high = np.array(paired_interval(ours[0], plain[0], ours[1], np.exp)) / base
    return f"{value:.2f} ({value / base - 1:+.1%}, {low:+.1%} to {high:+.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--runs", nargs="+", default=list(RUNS))
    parser.add_argument("--cases", nargs="+", default=CASES)
    parser.add_argument("--precision", default="fp32")
    parser.add_argument("--unread", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    data, folder = options.data, options.folder
    for run in options.runs:
        if not (folder / run / "model.safetensors").exists():
            train(data, folder, run)
    for run in options.runs:
        model = DialogueModel(folder / run)
        baseline = "plain-1" if run.endswith("-1") else "plain"
        for case in options.cases:
            if case.endswith("+") and model.settings.notes == "none":
                continue
            saved = folder / f"{run}.{case}.npy"
            if not saved.exists():
                np.save(saved, losses(data, model, case, options.precision))
            ours, theirs = np.load(saved), folder / f"{baseline}.{case.rstrip('+')}.npy"
            plain = np.load(theirs) if theirs.exists() else None
            say = partial(print, run, case, f"{ours.shape[1]} dialogues", sep="\t", flush=True)
            say(cell(ours[:2], None if plain is None else plain[:2]))
            if case.startswith("defined") and options.unread and not run.endswith("-1"):
                kept = unread(data, folder)
                say(cell(ours[:2, kept], plain[:2, kept]), f"the {kept.sum()} never read of")
            if case.startswith("invented"):
                say(cell(ours[2:], None if plain is None else plain[2:]), "outside names")


if __name__ == "__main__":
    main()
