from pathlib import Path

import pytest

from kechat import UserError
from kechat.corpus.yaml_file import parse_yaml
from kechat.training.recipe_file import bundled_recipes, load_recipe, recipe_keys

DATA = ["data.train=d.jsonl"]


def test_yaml_keeps_words_as_words_and_numbers_as_numbers():
    assert parse_yaml("no: [yes]\nrate: 2e-5", "x") == {"no": ["yes"], "rate": 2e-5}


@pytest.mark.parametrize(
    "text",
    [
        "[" * 50 + "]" * 50,
        "a: &a [x, x]\n"
        + "".join(
            f"{'a' * n}: &{'a' * n} [{', '.join(['*' + 'a' * (n - 1)] * 9)}]\n"
            for n in range(2, 12)
        ),
    ],
    ids=["deep", "aliases"],
)
def test_yaml_past_the_limits_is_refused(text):
    with pytest.raises(UserError, match="nested more than"):
        parse_yaml(text, "x")


def test_the_papers_three_systems_differ_only_in_how_they_use_knowledge():
    plain, kg, ke = (load_recipe(f"{name}-bart", DATA) for name in ("plain", "kg", "ke"))
    assert [(r.notes, len(r.weights)) for r in (plain, kg, ke)] == [
        ("none", 1),
        ("gold", 1),
        ("none", 3),
    ]
    rest = [r.model_dump(exclude={"notes", "objectives", "output"}) for r in (plain, kg, ke)]
    assert rest[0] == rest[1] == rest[2]


@pytest.mark.parametrize("name", bundled_recipes())
def test_a_bundled_recipe_opens_with_a_command_that_loads_it(name):
    _, _, _, typed_name, *changes = bundled_recipes()[name].read_text().splitlines()[0].split()
    assert load_recipe(typed_name, changes).output == str(Path("runs", name))


def test_paths_in_a_file_follow_the_file_and_typed_ones_the_working_folder(write, tmp_path):
    file = write(
        "r.yaml", "model: a/b\ndata: {train: d.jsonl, valid: wizard:train}\nglossary: g.csv"
    )
    recipe = load_recipe(file, ["glossary=[one.csv, two.csv]", "output=007"])
    assert recipe.data.train == [str(tmp_path / "d.jsonl")]
    assert (recipe.model, recipe.data.valid) == ("a/b", ["wizard:train"])
    assert (recipe.glossary, recipe.output) == (["one.csv", "two.csv"], "007")


def test_null_clears_a_key():
    cleared = ["data.valid=null", "lora=null", "objectives=null", "glossary=null"]
    recipe = load_recipe("ke-lora", [*DATA, *cleared])
    assert (recipe.data.valid, recipe.lora, list(recipe.weights)) == ([], None, ["reply"])


@pytest.mark.parametrize(("change", "rank"), [("lora=true", 16), ("lora=4", 4), ("lora.rank=2", 2)])
def test_lora_has_short_forms(change, rank):
    assert load_recipe("plain-bart", [*DATA, change]).lora.rank == rank


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (["learnin_rate=1e-4"], "not a recipe key. Did you mean 'learning_rate'"),
        (["objectives.hypernim=1"], "Did you mean 'objectives.hypernym'"),
        (["train=d.jsonl"], "Did you mean 'data.train'"),
        ([], r"'data.train' is not set.*pass data.train="),
        ([*DATA, "batch_size=0"], "'batch_size' is 0, but it should be greater"),
        ([*DATA, "notes=some"], "'none', 'gold' or 'glossary'"),
        (["max_steps"], "should be key=value"),
    ],
)
def test_a_mistake_says_how_to_mend_it(changes, message):
    with pytest.raises(UserError, match=message):
        load_recipe("plain-bart", changes)


def test_a_mistake_in_a_file_has_its_line(write):
    file = write("r.yaml", "model: m\ndata:\n  train: d.jsonl\n  vaild: v.jsonl\n")
    with pytest.raises(UserError, match=r"r.yaml, line 4: 'data.vaild'.*'data.valid'"):
        load_recipe(file)


def test_the_manual_lists_every_key():
    manual = (Path(__file__).parents[1] / "docs" / "training.md").read_text(encoding="utf-8")
    keys = [key for key, field in recipe_keys() if field.description]
    assert [key for key in keys if f"| `{key}` |" not in manual] == []
