import json
import math
import shutil

import pytest
import torch
import transformers
from accelerate import Accelerator

import kechat
from kechat import UserError
from kechat.corpus.dialogues import Turn
from kechat.models.inputs import Example
from kechat.models.loading import DialogueModel
from kechat.models.scoring import Scorer
from kechat.training import loop
from kechat.training.learner import Learner, learning_rate
from kechat.training.material import read_material
from kechat.training.recipe_file import load_recipe

CHATTER = [{"prompt": f"how are you {n}", "reply": "very well"} for n in range(8)]


def test_each_family_learns_all_three_objectives_and_loads_in_transformers(
    quick, tmp_path, family, metrics
):
    result = kechat.train("ke-bart", quick(tmp_path / "run", family, max_steps=16))
    for task in ("reply", "definition", "hypernym"):
        losses = metrics(tmp_path / "run", f"{task}_loss")
        assert sum(losses[-3:]) < sum(losses[:3])
    assert result["perplexity"] < result["perplexity_before"]
    kind = (
        transformers.AutoModelForCausalLM
        if family == "llama"
        else transformers.AutoModelForSeq2SeqLM
    )
    network, report = kind.from_pretrained(tmp_path / "run", output_loading_info=True)
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "run")
    assert not any(report.values()) and len(tokenizer) <= network.config.vocab_size
    scored = kechat.evaluate(tmp_path / "run", quick(tmp_path)["data.valid"])
    assert scored["splits"]["valid"]["perplexity"] == pytest.approx(result["perplexity"], rel=1e-4)


def test_a_finished_run_has_its_card_plot_and_glossary_and_no_checkpoints(run):
    names = {path.name for path in run.iterdir()}
    assert {"README.md", "loss.png", "glossary.jsonl", "metrics.jsonl", "kechat.json"} <= names
    assert "checkpoints" not in names
    card = (run / "README.md").read_text()
    assert (
        "learning_rate: 0.003" in card and "perplexity:" in card and str(run.parents[1]) not in card
    )


def test_targets_of_11_and_101_tokens_give_one_gradient_however_they_are_cut(quick, tiny, tmp_path):
    recipe = load_recipe("plain-bart", quick(tmp_path))
    model = DialogueModel(tiny("bart-no-dropout"))
    prompt = model.format.prompt([Turn("user", "hi")])
    examples = [Example(prompt, tuple(range(10, 10 + length))) for length in (11, 101)]
    results = []
    for piece_tokens in (10_000, 1):
        learner = Learner(Scorer(model.network), recipe, Accelerator(cpu=True), piece_tokens)
        results.append(learner.step(examples, 0, rate=0.0))
    torch.testing.assert_close(*results)
    summed = kechat.evaluation.perplexity.example_losses(Scorer(model.network), examples).sum()
    assert results[0][0].item() == pytest.approx(summed / 112, rel=1e-5)


def test_a_piece_that_does_not_fit_is_halved(quick, tmp_path, metrics, monkeypatch):
    kechat.train("ke-bart", quick(tmp_path / "roomy", "bart-no-dropout"))
    forward = Scorer.forward

    def cramped(self, piece, *arguments):
        if self.training and sum(map(len, piece)) > 400:
            raise torch.OutOfMemoryError
        return forward(self, piece, *arguments)

    monkeypatch.setattr(Scorer, "forward", cramped)
    kechat.train("ke-bart", quick(tmp_path / "cramped", "bart-no-dropout"))
    roomy, cramped = (metrics(tmp_path / name, "reply_loss") for name in ("roomy", "cramped"))
    assert cramped == pytest.approx(roomy, rel=1e-4)


def test_the_learning_rate_rises_then_falls_and_is_never_zero():
    rates = [learning_rate(step, 10, 1.0, 0.2) for step in range(10)]
    assert rates == pytest.approx([1 / 3, 2 / 3, *(n / 8 for n in range(8, 0, -1))])


def test_an_epoch_has_each_reply_once_in_steps_of_the_batch_size(quick, tmp_path, family):
    recipe = load_recipe("plain-bart", quick(tmp_path, family, max_steps=None, epochs=1))
    batches = loop.Training(recipe, read_material(recipe), None, Accelerator(cpu=True)).batches
    steps = [batches[step] for step in range(batches.steps)]
    assert {len(step) for step in steps[:-1]} == {8}
    expected = [batches.maker.reply(reply) for reply in batches.replies]
    found = [example for step in steps for example in step]
    assert found != expected and sorted(found, key=repr) == sorted(expected, key=repr)


def test_a_corpus_with_no_entity_trains_its_replies_and_says_so(
    command, quick, write, tmp_path, metrics
):
    changes = quick(tmp_path / "run", **{"data.train": write("d.jsonl", CHATTER)})
    ended = command("train", "ke-bart", *(f"{key}={value}" for key, value in changes.items()))
    assert ended.status == 0 and "nothing to learn from" in ended.err
    assert "on cpu: fp32, no padding" in ended.err and "% of histories" in ended.err
    assert all(map(math.isfinite, metrics(tmp_path / "run", "reply_loss")))
    assert metrics(tmp_path / "run", "definition_loss") == []


def test_the_best_model_is_kept_and_patience_ends_the_run(quick, write, tmp_path, metrics, shop):
    changes = {
        "data.train": str(write("d.jsonl", CHATTER)),
        "max_steps": 200,
        "learning_rate": 0.03,
    }
    result = kechat.train(
        "plain-bart", quick(tmp_path / "run", validate_every=4, patience=2, **changes)
    )
    assert result["steps"] == result["kept_step"] + 8 < 200
    scored = kechat.evaluate(tmp_path / "run", shop.valid)["splits"]["valid"]["perplexity"]
    assert scored == pytest.approx(min(metrics(tmp_path / "run", "valid_perplexity")[1:]), rel=1e-4)


def test_a_loss_that_is_not_finite_stops_the_run_with_its_cause(quick, tmp_path):
    with pytest.raises(UserError, match=r"Stopped at step \d.*lower learning_rate"):
        kechat.train("plain-bart", quick(tmp_path / "run", learning_rate=1e30, checkpoint_every=1))
    assert not (tmp_path / "run" / "model.safetensors").exists()


def test_validation_rows_are_held_back_unless_cleared(quick, tmp_path, shop):
    data = {"data.train": str(shop.glossary.with_name("dialogues.jsonl"))}
    held, every = (
        read_material(load_recipe("plain-bart", quick(tmp_path, **data, **{"data.valid": valid})))
        for valid in ("auto", None)
    )
    assert held.valid and not set(held.valid) & set(held.train)
    assert (len(every.train), every.valid) == (len(held.train) + len(held.valid), [])


def test_a_run_is_never_overwritten_unasked_and_other_files_never(run, quick, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    (folder / "mine.txt").write_text("keep")
    with pytest.raises(UserError, match="already holds a run"):
        kechat.train("plain-bart", quick(folder))
    with pytest.raises(UserError, match="not a kechat run"):
        kechat.train("plain-bart", quick(tmp_path), overwrite=True)
    with pytest.raises(UserError, match="no such file"):
        kechat.train("plain-bart", quick(folder, glossary="typo.csv"), overwrite=True)
    assert (folder / "model.safetensors").read_bytes() == (run / "model.safetensors").read_bytes()
    kechat.train("plain-bart", quick(folder, lora=2, glossary=None), overwrite=True)
    assert (folder / "mine.txt").exists() and (folder / "adapter_model.safetensors").exists()
    assert not (folder / "model.safetensors").exists() and not (folder / "glossary.jsonl").exists()


def test_metrics_reach_accelerates_trackers(quick, tmp_path, monkeypatch):
    logged = []
    monkeypatch.setattr(
        Accelerator, "log", lambda self, values, step: logged.append((step, values))
    )
    kechat.train("plain-bart", quick(tmp_path / "run"))
    assert [step for step, values in logged if "reply_loss" in values] == [1, 2, 3, 4]
    with pytest.raises(UserError, match="tracker 'nowhere'"):
        kechat.train("plain-bart", quick(tmp_path / "other", trackers="nowhere"))


@pytest.mark.parametrize(
    "name", ["bart", "t5", "blenderbot", "blenderbot-small", "llama", "llama-untied"]
)
def test_lora_gives_the_same_logits_trained_reloaded_and_merged(quick, tmp_path, name, monkeypatch):
    from peft import AutoPeftModelForCausalLM, AutoPeftModelForSeq2SeqLM

    trained = []
    add_lora = loop.add_lora
    monkeypatch.setattr(
        loop, "add_lora", lambda *a, **k: trained.append(add_lora(*a, **k)) or trained[0]
    )
    kechat.train("ke-lora", quick(tmp_path / "run", name, **{"data.valid": None}))
    merged = DialogueModel(kechat.merge(tmp_path / "run", tmp_path / "merged"))
    prompt = merged.format.task_prompt("definition", ["I like ", " a lot"], None)
    inputs = {"input_ids": torch.tensor([prompt.source or prompt.prefix])}
    if prompt.source:
        inputs["decoder_input_ids"] = torch.tensor([prompt.prefix])
    by_peft = AutoPeftModelForSeq2SeqLM if prompt.source else AutoPeftModelForCausalLM
    expected = trained[0].eval()(**inputs).logits
    for network in (
        DialogueModel(tmp_path / "run").network,
        by_peft.from_pretrained(tmp_path / "run"),
        merged.network,
    ):
        torch.testing.assert_close(network(**inputs).logits, expected, rtol=1e-4, atol=1e-4)
    with trained[0].disable_adapter():
        assert not torch.allclose(trained[0](**inputs).logits, expected, atol=1e-3)
    monkeypatch.undo()
    further = kechat.train("plain-bart", quick(tmp_path / "further", model=str(tmp_path / "run")))
    assert further["perplexity"] < further["perplexity_before"]
    assert json.loads((tmp_path / "merged" / "kechat.json").read_text())["input"]["notes"] == "none"


def test_preview_shows_each_objective_and_its_share(quick, tmp_path):
    objectives = kechat.preview("ke-bart", quick(tmp_path))["objectives"]
    assert all(0.3 < found["coverage"] < 1 for found in objectives.values())
    assert all("<mask>" in example["source"] for example in objectives["definition"]["examples"])
    assert all(e["source"][3:] != e["target"] for e in objectives["hypernym"]["examples"])


def test_gold_notes_put_the_knowledge_in_the_input(quick, write, tmp_path):
    data = {
        "data.train": str(
            write("d.jsonl", [{"prompt": "Hi", "reply": "Yo", "knowledge": "A fact"}])
        )
    }
    sources = [
        kechat.preview(name, quick(tmp_path, **data))["objectives"]["reply"]["examples"][0][
            "source"
        ]
        for name in ("kg-bart", "plain-bart")
    ]
    assert sources == ["<s>A fact</s></s>Hi</s>", "<s>Hi</s>"]
