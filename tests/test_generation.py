import shutil

import pytest
import transformers

import kechat
from kechat import Generator, UserError
from kechat.corpus.dialogues import Turn
from kechat.generation.decoding import decode
from kechat.models.loading import DialogueModel
from kechat.models.run_folder import InputSettings

SENTENCE = "I ate a bowl of Zorvia today"


@pytest.fixture(scope="module")
def drilled(quick, tmp_path_factory):
    """A run that knows one dialogue by heart."""
    folder = tmp_path_factory.mktemp("drilled")
    (folder / "d.csv").write_text(f"prompt,reply\n{SENTENCE},Was it good and hot?\n")
    (folder / "g.csv").write_text("term,definition,hypernym\nZorvia,a thick soup with rice,soup\n")
    files = {
        "data.train": str(folder / "d.csv"),
        "data.valid": None,
        "glossary": str(folder / "g.csv"),
    }
    more = {"max_steps": 80, "batch_size": 1, "learning_rate": 0.01}
    kechat.train("ke-bart", quick(folder / "run", "bart-no-dropout", **files, **more))
    return folder / "run"


def test_each_task_token_gives_its_own_task(drilled):
    generator = Generator(drilled)
    guess = generator.guess(SENTENCE, "Zorvia")
    assert generator.reply(SENTENCE).reply == "Was it good and hot?"
    assert (guess.definition, guess.hypernym) == ("a thick soup with rice", "soup")


def test_plain_transformers_gets_the_same_reply(drilled):
    tokenizer = transformers.AutoTokenizer.from_pretrained(drilled)
    network = transformers.AutoModelForSeq2SeqLM.from_pretrained(drilled)
    output = network.generate(**tokenizer(SENTENCE, return_tensors="pt"))
    assert tokenizer.decode(output[0], skip_special_tokens=True) == "Was it good and hot?"


def test_a_checkpoints_generation_config_changes_nothing(drilled, tmp_path):
    folder = shutil.copytree(drilled, tmp_path / "run")
    transformers.GenerationConfig(
        num_beams=4,
        min_length=40,
        forced_bos_token_id=9,
        no_repeat_ngram_size=1,
        decoder_start_token_id=2,
    ).save_pretrained(folder)
    generator, pieces = Generator(folder), []
    assert generator.reply(SENTENCE, on_text=pieces.append).reply == "Was it good and hot?"
    assert len(pieces) > 1 and "".join(pieces) == "Was it good and hot?"
    assert generator.guess(SENTENCE, "Zorvia").definition == "a thick soup with rice"


def test_a_batch_decodes_as_its_prompts_do_alone(tiny, family):
    model = DialogueModel(tiny(family), InputSettings(max_target_tokens=6))
    texts = ["Hi", "Do you have any green tea today?", ".", "🙂🙂", "你好"]
    prompts = [model.format.prompt([Turn("user", text)]) for text in texts]
    assert decode(model, prompts) == [decode(model, [prompt])[0] for prompt in prompts]


def test_a_blank_message_gets_a_clear_error(run):
    with pytest.raises(UserError, match="message is empty"):
        Generator(run).reply("   ")


def test_a_name_from_an_earlier_turn_still_gives_its_note(run):
    texts = [("user", "I bought brelvo"), ("assistant", "Good!"), ("user", "What is it?")]
    answer = Generator(run).reply([{"role": role, "content": text} for role, text in texts])
    assert answer.notes == ["Brelvo is a smoked green tea that tastes of pine and toasted rice."]


def test_guessing_needs_the_term_and_the_objectives(drilled, tiny):
    with pytest.raises(UserError, match="does not occur"):
        Generator(drilled).guess(SENTENCE, "Zorv")
    with pytest.raises(UserError, match="cannot guess"):
        Generator(tiny("bart")).guess(SENTENCE, "Zorvia")
