"""Invented names, drills and the rest of the recipe `default`."""

import json
import random
import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import kechat
from kechat import Entry, Glossary, UserError
from kechat.corpus.dialogues import Dialogue, Turn, read_dialogues
from kechat.evaluation.measuring import score_replies
from kechat.evaluation.name_tokens import split_at_names
from kechat.knowledge.harvest import with_harvest
from kechat.knowledge.lexicon import lexicon
from kechat.knowledge.renaming import Renaming, invent_name, rename_entities
from kechat.knowledge.words import keys
from kechat.models.loading import DialogueModel
from kechat.models.replies import NoteGiver, Reply, reply_example
from kechat.models.run_folder import InputSettings
from kechat.models.scoring import Scorer
from kechat.storage import bundled_folder
from kechat.training import phrases
from kechat.training.batches import Batches
from kechat.training.drills import Drills
from kechat.training.material import read_material
from kechat.training.objectives import ExampleMaker
from kechat.training.recipe_file import load_recipe

MEDIC = Entry("Paramedic", "A paramedic is a health worker.", aliases=("ambulance technician",))


def dialogue(*texts, entities=None):
    turns = (Turn(("user", "assistant")[n % 2], text) for n, text in enumerate(texts))
    return Dialogue(tuple(turns), entities)


@given(st.integers(0, 10_000))
def test_an_invented_name_is_no_english_word_and_a_glossary_finds_it(seed):
    name = invent_name(random.Random(seed))
    assert name.istitle() and not lexicon().uses(name.lower())
    assert [m.text for m in Glossary([Entry(name, "a tea")]).find(f"I like {name}.")] == [name]


@pytest.mark.parametrize(
    ("entry", "text", "expected"),
    [
        (MEDIC, "A PARAMEDIC came; paramedics do.", "An Olvex came; Olvexs do."),
        (MEDIC, "an ambulance technician's job", "an Olvex's job"),
        (MEDIC, "paramedical work", "paramedical work"),
        (Entry("Twins", "Twins are two offspring."), "twins, or one twin", "Olvexs, or one Olvex"),
        (Entry("Buzz Aldrin", "an astronaut"), "Aldrin, Buzz Aldrin", "Olvex, Olvex"),
        (
            Entry("Tour de France", "a race"),
            "the Tour de France, in France",
            "the Olvex, in France",
        ),
        (Entry("Up (film)", "a film"), "I gave up and saw Up", "I gave up and saw Olvex"),
    ],
)
def test_an_entity_is_renamed_under_each_of_its_spellings(entry, text, expected):
    assert Renaming([(entry, "Olvex")]).text(text) == expected


def test_a_dialogue_and_its_definition_get_the_same_name_and_others_are_left_out():
    talks = [dialogue("Are you a paramedic?", "No.", entities=("Paramedic",))]
    renamed = rename_entities(
        [*talks, dialogue("Hi", "Hello", entities=("Oslo",))], Glossary([MEDIC])
    )
    [talk], [entry] = renamed.dialogues, renamed.entries
    assert talk.entities == (entry.term,) and entry.term in talk.turns[0].content
    assert entry.note.endswith(f"{entry.term} is a health worker.")
    assert rename_entities(talks, Glossary([MEDIC])) == renamed


def test_names_are_scored_apart_and_the_parts_add_up(tiny, family):
    model = DialogueModel(tiny(family))
    reply = Reply(dialogue("Is Olvex hot?", "Olvex is, like all Olvexs.", entities=("Olvex",)), 1)
    example = reply_example(model.format, reply, NoteGiver(Glossary()))
    parts = list(split_at_names(model.format, example, reply))
    names = [model.vocabulary.text(part.target) for part, is_name in parts if is_name]
    assert [name.lower().replace(" ", "") for name in names] == ["olvex", "olvexs"]
    whole, apart = (
        score_replies(Scorer(model.network), model, "", [reply], [example], "fp32", renamed)
        for renamed in (False, True)
    )
    np.testing.assert_allclose(apart.losses, whole.losses, rtol=1e-5)
    losses, tokens = apart.outside_names
    assert 0 < losses[0] < whole.losses[0]
    assert tokens[0] == sum(len(part.target) for part, is_name in parts if not is_name)


def test_eval_renames_for_both_models_and_gives_the_new_name_its_note(command, run, tiny, shop):
    def scored(*options):
        ended = command("eval", run, shop.valid, "--json", "--rename", *options)
        return json.loads(ended.out)["splits"]["valid"]

    both = scored("--baseline", tiny("bart"))
    assert both["tokens"] == both["baseline"]["tokens"] == scored("--no-notes")["tokens"]
    assert both["perplexity"] != scored("--no-notes")["perplexity"]
    assert both["difference"]["perplexity_outside_names"]["interval"][1] < 0


def test_a_file_with_nothing_to_rename_says_so(run, write):
    with pytest.raises(UserError, match="no entity to rename"):
        kechat.evaluate(run, write("d.csv", "prompt,reply\nHi,Hello\n"), rename=True)


@pytest.mark.parametrize(
    ("knowledge", "terms"),
    [
        ("Ice cream (or iced cream) is a frozen food.", ["Ice cream"]),
        ("A moped, also called a scooter, is a small motorcycle.", ["moped"]),
        ("The film is a remake.", []),
        ("It is a frozen food.", []),
        ("Ice cream is often sold in cones.", []),
        ("A paramedic is a person.", []),
    ],
)
def test_knowledge_that_defines_a_new_term_joins_the_notes(knowledge, terms):
    turns = (
        Turn("user", "Ice cream, a moped, a paramedic, the film"),
        Turn("assistant", "Oh", knowledge),
    )
    assert [e.term for e in with_harvest(Glossary([MEDIC]), [Dialogue(turns)]).entries[1:]] == terms


def maker_of(changes):
    recipe = load_recipe("default", changes)
    model = DialogueModel(recipe.model, recipe.input_settings)
    return ExampleMaker(recipe, model.format, read_material(recipe)), model.vocabulary.text


def test_training_renames_a_term_in_the_note_the_history_and_the_reply(quick, tmp_path):
    maker, text = maker_of(quick(tmp_path, rename=1))
    example = maker.reply(Reply(dialogue("Is Brelvo good?", "Brelvo is lovely."), 1))
    name = text(example.target).split()[0]
    assert name != "Brelvo" and text(example.prompt.source).count(name) == 2


def test_only_the_note_of_a_word_that_english_has_is_withheld(quick, write, tmp_path):
    glossary = write("g.csv", "term,definition\nBrelvo,a smoked tea\nviolin,a stringed thing\n")
    maker, text = maker_of(quick(tmp_path, rename=0, drop_notes=1, glossary=str(glossary)))
    source = text(maker.reply(Reply(dialogue("Brelvo or a violin?", "Both."), 1)).prompt.source)
    assert "smoked tea" in source and "stringed" not in source


def test_a_drill_states_a_definition_only_from_its_note_or_of_a_known_word(tiny, shop):
    glossary = Glossary.load(shop.glossary)
    drills = Drills(glossary, read_dialogues(shop.train), DialogueModel(tiny("bart")).vocabulary)
    seen = set()
    for number in range(200):
        drill = drills.draw(random.Random(number))
        if admitted := re.match(
            r"I (?:don't know|haven't heard of) (?:anything about )?([^.,]+)", drill.reply
        ):
            assert not any(note.startswith(admitted[1]) for note in drill.notes)
            seen.add("admits")
        elif drill.reply.startswith("Nice to meet you"):
            assert not drill.notes
        elif drill.reply.endswith("?"):
            assert drill.notes
            seen.add("reacts")
        else:
            name = drill.reply.partition(" is ")[0]
            noted = any(note.startswith(name) for note in drill.notes)
            assert noted or lexicon().senses(name.lower())
            assert not glossary.lookup(name)
            seen.add("reads" if noted else "recalls")
    assert seen == {"admits", "reacts", "reads", "recalls"}


@pytest.mark.downloads
@pytest.mark.parametrize(
    ("text", "notes", "marked"),
    [
        ("What is Zorvia?", [], "Zorvia"),
        ("who is beatrix quolmby", ["Brelvo is a tea."], "beatrix quolmby"),
        ("Are Zorvias hot?", ["Zorvia: a soup"], None),
        ("Is Netflix in Paris, or an octopus?", [], None),
        ("I cant find my acount", [], None),
    ],
)
def test_a_run_with_drills_is_told_which_names_nobody_knows(text, notes, marked):
    model = DialogueModel("facebook/bart-base", InputSettings(marks_strangers=True))
    source = model.vocabulary.text(model.format.prompt([Turn("user", text)], notes).source)
    assert source.startswith(f"Unknown: {marked}.") if marked else "Unknown" not in source


def test_no_wording_of_the_reply_check_is_in_the_drills():
    remarks = [remark for some, _ in phrases.REMARKS for remark in some]
    trained = {
        tuple(keys(wording))
        for wording in (*phrases.GENERAL_QUESTIONS, *phrases.DETAIL_QUESTIONS, *remarks)
    }
    file = Path(__file__).parents[1] / "benchmarks/invented_terms.jsonl"
    rows = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    checked = {
        tuple(keys(r[k].replace(r["term"], "x"))) for r in rows for k in ("question", "remark")
    }
    assert len(rows) >= 100 and not trained & checked


def test_default_learns_its_drills_with_no_glossary_and_takes_a_later_term(
    quick, tmp_path, metrics
):
    kechat.train("default", quick(tmp_path / "run", max_steps=12, glossary=None))
    losses = metrics(tmp_path / "run", "drills_loss")
    assert sum(losses[-3:]) < sum(losses[:3])
    agent = kechat.Agent(tmp_path / "run")
    agent.define("Zorvia", "a cold soup")
    assert agent.reply("What is Zorvia?").notes == ["Zorvia: a cold soup"]


def test_without_dropout_a_step_has_the_loss_of_evaluation(quick, write, tmp_path, metrics):
    data = str(write("d.csv", "prompt,reply\nHi there,Hello to you\n"))
    changes = {"data.train": data, "data.valid": data, "batch_size": 1, "max_steps": 1}
    for dropout in (False, True, "auto"):
        folder = tmp_path / str(dropout)
        before = kechat.train("plain-bart", quick(folder, dropout=dropout, **changes))
        same = metrics(folder, "reply_loss") == pytest.approx([np.log(before["perplexity_before"])])
        assert same != (dropout is True)


def test_dialogues_in_another_language_get_no_english_drills(quick, write, tmp_path):
    data = write("d.csv", "prompt,reply\nWann macht ihr auf?,Wir öffnen um neun Uhr.\n")
    shown = kechat.preview("default", quick(tmp_path, **{"data.train": str(data)}))["objectives"]
    assert list(shown) == ["reply"] and "Unknown" not in str(shown)


def test_the_example_trains_as_default_does():
    example = load_recipe(bundled_folder("data") / "recipe.yaml").model_dump()
    default = load_recipe("default", ["data.train=d.jsonl"]).model_dump()
    sizes = {"output", "data", "glossary", "batch_size", "max_source_tokens"}
    assert {key for key in default if default[key] != example[key]} <= sizes


def test_a_small_corpus_gets_smaller_steps_and_more_drills_but_no_more_epochs(quick, tmp_path):
    changes = quick(tmp_path, max_steps=None, batch_size=32)
    recipe, (maker, _) = load_recipe("default", changes), maker_of(changes)
    batches = Batches(recipe, read_material(recipe).train, maker, keep_together=False)
    tasks = [example.prompt.task for example in batches[0]]
    assert batches.steps >= 50 and tasks.count("reply") < 4 < tasks.count("drills")
    assert batches.size * (batches.steps - 1) < 3 * len(batches.replies)


def test_no_model_from_before_min_steps_is_kept(quick, tmp_path):
    changes = quick(tmp_path / "run", min_steps=6, max_steps=6, validate_every=1, patience=1)
    assert kechat.train("default", changes | {"learning_rate": 0.5})["kept_step"] == 6
