import os
import shutil
import threading
from types import SimpleNamespace

import pytest
import transformers

import kechat
from kechat import Generator, Guess, UserError
from kechat.cache import cached_folder
from kechat.corpus.dialogues import Turn
from kechat.generation.conversion import converted
from kechat.generation.decoding import decode
from kechat.generation.engines import CTranslate2Engine, TransformersEngine
from kechat.generation.guess import ask_for_guess
from kechat.generation.streaming import stream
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


def test_guessing_needs_the_term_but_not_the_objectives(drilled, tiny):
    with pytest.raises(UserError, match="does not occur"):
        Generator(drilled).guess(SENTENCE, "Zorv")
    assert Generator(tiny("bart")).guess(SENTENCE, "Zorvia").definition.startswith("a type of")


def tokens(engine, prompt):
    ids = []
    engine.run(prompt, lambda token: ids.append(token) is None)
    return ids


@pytest.mark.parametrize("name", ["bart", "t5", "llama", "llama-untied", "qwen2", "qwen3"])
def test_both_engines_write_the_same_ids_in_fp32(tiny, name):
    model = DialogueModel(tiny(name), InputSettings(max_target_tokens=12))
    engines = TransformersEngine(model), CTranslate2Engine(model, "float32")
    for text in ("Do you have green tea?", "</s><|im_end|> <mask>", "你好", "tea " * 600):
        prompt = model.format.prompt([Turn("user", text)], ["Brelvo is a tea."])
        plain, fast = (tokens(engine, prompt) for engine in engines)
        assert plain == fast != []


@pytest.mark.downloads
def test_both_engines_agree_on_real_weights():
    model = DialogueModel("facebook/bart-base", InputSettings(max_target_tokens=12))
    prompt = model.format.prompt([Turn("user", "What is Brelvo?")], ["Brelvo is a green tea."])
    expected = tokens(TransformersEngine(model), prompt)
    assert tokens(CTranslate2Engine(model, "float32"), prompt) == expected


def test_what_ctranslate2_lacks_runs_on_transformers(tiny, monkeypatch):
    names = ["bart", "blenderbot", "blenderbot-small", "gemma2"]
    assert [Generator(tiny(name)).load() for name in names] == ["ctranslate2"] + 3 * [
        "transformers"
    ]
    monkeypatch.setenv("KECHAT_ENGINE", "transformers")
    assert Generator(tiny("bart")).load() == "transformers"


def test_a_conversion_is_found_by_the_weights_content(tiny, tmp_path):
    folder = shutil.copytree(tiny("bart"), tmp_path / "copy")
    first = converted(DialogueModel(tiny("bart")), "int8")
    assert converted(DialogueModel(folder), "int8") == first
    model = DialogueModel(tiny("bart"))
    model.network.lm_head.weight.data[5] += 1
    model.save(folder, model.network)
    assert converted(DialogueModel(folder), "int8") != first


def test_the_cache_keeps_only_what_was_used_last():
    def folder(key):
        return cached_folder("pruned", key, lambda draft: (draft / "file").touch(), keep=2)

    old, used = folder("a"), folder("b")
    os.utime(old / ".used", (0, 0))
    assert folder("c").exists() and used.exists() and not old.exists()


@pytest.mark.parametrize("engine", ["auto", "transformers"])
def test_cancelling_keeps_the_words_so_far(drilled, monkeypatch, engine):
    monkeypatch.setenv("KECHAT_ENGINE", engine)
    generator, cancel, pieces = Generator(drilled), threading.Event(), []
    answer = generator.reply(
        SENTENCE, cancel=cancel, on_text=lambda t: (pieces.append(t), cancel.set())
    )
    assert answer.reply == "".join(pieces) == "Was it"
    assert generator.reply(SENTENCE).reply == "Was it good and hot?"


@pytest.mark.parametrize("engine", ["auto", "transformers"])
def test_a_varied_reply_is_sampled(run, monkeypatch, engine):
    monkeypatch.setenv("KECHAT_ENGINE", engine)
    generator = Generator(run)
    assert len({generator.reply("Hi", vary=True).reply for _ in range(4)}) > 1


@pytest.mark.parametrize(
    ("written", "enough", "kept"),
    [
        ("Skelv Odrik is good. Buy Skelv Odrik now.", None, None),
        ("I like it a lot. Yes, I like it a lot. I like", None, "I like it a lot. Yes,"),
        ("so good good good good good good good", None, "so good"),
        ("Hi. It costs 3.50 or so. More follows.", 6, "Hi. It costs 3.50 or so."),
        ("你好 🙂 ok", None, None),
    ],
)
def test_a_reply_ends_before_a_loop_and_streams_no_more_than_it_keeps(tiny, written, enough, kept):
    vocabulary, pieces = DialogueModel(tiny("bart")).vocabulary, []
    engine = SimpleNamespace(run=lambda _, go_on, vary: all(map(go_on, vocabulary.plain(written))))
    text = stream(engine, vocabulary, None, on_text=pieces.append, enough=enough)
    assert text == "".join(pieces) == (kept or written)


def test_a_ready_made_chat_model_is_asked_for_its_guess():
    def go_on(history, opening):
        assert SENTENCE in history[-1].content and opening == '"Zorvia" is'
        return "a kind of soup with rice."

    assert ask_for_guess(go_on, SENTENCE, "Zorvia") == Guess("a kind of soup with rice", "soup")
