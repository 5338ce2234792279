import pytest

import kechat

pytestmark = pytest.mark.downloads


@pytest.mark.parametrize(
    ("recipe", "model", "rate"),
    [
        ("ke-bart", "facebook/bart-base", 1e-4),
        ("ke-bart", "google/flan-t5-small", 5e-4),
        ("ke-lora", "HuggingFaceTB/SmolLM2-135M-Instruct", 1e-3),
    ],
)
def test_a_real_model_improves_saves_and_replies(quick, shop, tmp_path, recipe, model, rate):
    more = {"model": model, "precision": "auto", "learning_rate": rate, "batch_size": 4}
    more["data.valid"] = str(shop.train)  # a few steps on a few dialogues gain nothing on others
    result = kechat.train(recipe, quick(tmp_path / "run", max_target_tokens=32, **more))
    assert result["perplexity"] < 0.9 * result["perplexity_before"]
    reopened = kechat.evaluate(tmp_path / "run", shop.train)["splits"]["train"]
    assert reopened["perplexity"] == pytest.approx(result["perplexity"], rel=1e-3)
    assert len(kechat.Generator(tmp_path / "run").reply("Do you sell tea?").reply.split()) > 1
