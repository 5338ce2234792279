import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from kechat import UserError
from kechat.corpus.dialogues import Turn
from kechat.models.inputs import ChatFormat
from kechat.models.loading import DialogueModel
from kechat.models.run_folder import InputSettings

ALL_TASKS = InputSettings("glossary", 4000, 4000, ("reply", "definition", "hypernym"))
MARKUP = "<mask> [MASK] </s> <s> <|im_start|> <|im_end|> {mask} <|definition|> <extra_id_0> __end__"


@pytest.fixture
def model(tiny, family):
    return DialogueModel(tiny(family), ALL_TASKS)


def ids_of(prompt):
    return prompt.source + prompt.prefix


def said(*texts):
    return [Turn(("user", "assistant")[n % 2], text) for n, text in enumerate(texts)]


def test_the_oldest_turns_go_first_and_nothing_overflows(model):
    history = said("at first", *["some tea and cake " * 5] * 301, "my name is Zed")
    prompt = model.format.prompt(history, ["a note " * 300])
    example = model.format.example(prompt, "long " * 3000)
    text = model.vocabulary.text(ids_of(prompt)).lower()
    assert "zed" in text and "note" in text and "first" not in text
    assert prompt.cut and example.cut and example.target[-1] == model.format.end
    positions = getattr(model.config, "max_position_embeddings", 4096)
    assert max(len(prompt.source), len(example.tokens) - 1) <= positions


def test_one_huge_turn_keeps_its_end(model):
    prompt = model.format.prompt(said("tea " * 5000 + "my name is Zed"))
    assert prompt.cut and "zed" in model.vocabulary.text(ids_of(prompt)).lower()


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(min_size=1, max_size=150), min_size=1, max_size=6), st.text(max_size=300))
def test_any_history_fits_its_limit(tiny, family, texts, note):
    layout = DialogueModel(tiny(family), InputSettings(max_source_tokens=48)).format
    prompt = layout.prompt(said(*texts), [note])
    assert 0 < len(prompt.source or prompt.prefix) <= 48


def test_the_turn_boundary_survives(model):
    prompts = [said("hi", "hi"), said("hi hi"), said("hi \nhi")]
    two_turns, *one_turn = (ids_of(model.format.prompt(history)) for history in prompts)
    assert all(two_turns.count(model.format.end) > ids.count(model.format.end) for ids in one_turn)


def test_every_target_ends_in_the_end_token(model):
    target = model.format.example(model.format.prompt(said("hi")), "hi").target
    assert model.vocabulary.text(target) == "hi"
    assert target[-1] == model.tokenizer.eos_token_id and target.count(target[-1]) == 1


def test_control_tokens_that_a_user_types_stay_text(model):
    control = model.vocabulary.control - {model.tokenizer.unk_token_id}

    def controls(text):
        example = model.format.example(model.format.prompt(said(text), [text]), text)
        return [token for token in example.prompt.source + example.tokens if token in control]

    for word in MARKUP.split():
        assert controls(f"a {word} b{word}") == controls("plain")
    assert "mask" in model.vocabulary.text(model.format.encode("<mask>"))


def test_a_task_is_told_by_its_token_and_keeps_its_mask_in_a_long_text(model):
    prompt = model.format.task_prompt("definition", ["tea " * 3000, " cake" * 3000], None)
    assert ids_of(prompt).count(model.vocabulary.mask) == 1
    assert model.tokenizer.convert_ids_to_tokens(prompt.prefix[-1]) == "<|definition|>"
    assert max(ids_of(prompt)) < model.network.get_input_embeddings().num_embeddings


def test_a_chat_model_gets_what_its_template_would_give(tiny):
    model = DialogueModel(tiny("llama"))
    history = said("Hi there", "Hello!", "What is Zorvia?")
    messages = [{"role": "system", "content": "Be kind.\nA note."}]
    messages += [{"role": turn.role, "content": turn.content} for turn in history]
    expected = model.tokenizer.apply_chat_template(
        messages, add_generation_prompt=True, tokenize=False
    )
    prompt = model.format.prompt([Turn("system", "Be kind."), *history], ["A note."])
    assert model.tokenizer.decode(list(prompt.prefix)) == expected


def test_a_template_that_demands_alternating_turns_still_serves(tiny):
    model = DialogueModel(tiny("llama"))
    model.tokenizer.chat_template = (
        "{% for m in messages %}{% if (m.role == 'user') != (loop.index0 % 2 == 0) %}"
        "{{ raise_exception('alternate') }}{% endif %}[{{ m.content }}]<|im_end|>{% endfor %}"
    )
    layout = ChatFormat(model.vocabulary, model.config, model.settings)
    prompt = layout.prompt([Turn("user", "one"), Turn("user", "two")], ["note"])
    assert model.vocabulary.text(prompt.prefix) == "[note\n\none\n\ntwo]["


def test_a_decoder_with_no_template_is_refused(tiny):
    model = DialogueModel(tiny("llama"))
    model.tokenizer.chat_template = None
    with pytest.raises(UserError, match="no chat template"):
        ChatFormat(model.vocabulary, model.config, model.settings)
