import pytest
import torch
import torch.nn.functional as F

from kechat import Glossary
from kechat.corpus.dialogues import read_dialogues
from kechat.models import int8, kernels, packing, precision
from kechat.models.hardware import has_fast_int8
from kechat.models.loading import DialogueModel
from kechat.models.passes import deal_pieces, share_passes
from kechat.models.replies import NoteGiver, replies_of, reply_example
from kechat.models.scoring import Scorer

CPU = torch.device("cpu")
PACKED = ["bart", "t5", "blenderbot", "blenderbot-small", "llama", "llama-untied", "qwen2", "qwen3"]


def examples_of(model, file, count=9):
    replies = [r for d in read_dialogues(file) for r in replies_of(d, both_speakers=True)]
    return [reply_example(model.format, reply, NoteGiver(Glossary())) for reply in replies[:count]]


def loss_by_transformers(network, example):
    tokens = torch.tensor([example.tokens])
    if example.prompt.source:
        source = torch.tensor([example.prompt.source])
        logits = network(input_ids=source, decoder_input_ids=tokens[:, :-1]).logits
    else:
        logits = network(input_ids=tokens[:, :-1]).logits
    scored = len(example.target)
    return F.cross_entropy(logits[0, -scored:], tokens[0, -scored:], reduction="sum")


def gradients(network, loss):
    return torch.cat([g.flatten() for g in torch.autograd.grad(loss, list(network.parameters()))])


@pytest.mark.parametrize("name", [*PACKED, "mbart", "gemma2"])
def test_losses_and_gradients_are_those_of_plain_transformers(tiny, shop, name, monkeypatch):
    monkeypatch.setitem(packing._GROUP_COST, "cpu", 500)  # several groups, even at this size
    model = DialogueModel(tiny(name))
    examples = examples_of(model, shop.train)
    theirs = torch.stack([loss_by_transformers(model.network, example) for example in examples])
    scorer = Scorer(model.network)
    [piece] = deal_pieces(share_passes(examples), 10_000)
    ours = scorer(piece, len(examples))
    assert scorer.packs == (name in PACKED)
    torch.testing.assert_close(ours, theirs, rtol=1e-4, atol=1e-4)
    with torch.no_grad():
        torch.testing.assert_close(scorer(piece, len(examples)), theirs, rtol=1e-4, atol=1e-4)
    ours, theirs = (gradients(model.network, losses.sum()) for losses in (ours, theirs))
    assert (ours - theirs).norm() < 1e-4 * theirs.norm()


def test_off_the_cpu_a_step_never_reads_a_value_back(tiny, shop, family):
    """The meta device has no values, so anything that would wait for a GPU raises on it."""
    model = DialogueModel(tiny(family))
    examples = examples_of(model, shop.train)
    scorer = Scorer(model.network).to("meta").train()
    scorer(deal_pieces(share_passes(examples), 10_000)[0], len(examples)).sum().backward()
    assert sum(parameter.grad is not None for parameter in scorer.parameters()) > 10


def test_a_model_takes_no_kernels_from_the_hub(tiny):
    assert not DialogueModel(tiny("llama")).network.use_kernels


def test_bf16_stays_close_to_fp32(tiny, shop, family):
    model = DialogueModel(tiny(family))
    examples = examples_of(model, shop.train)
    [piece] = deal_pieces(share_passes(examples), 10_000)
    exact, fast = (Scorer(model.network, p)(piece, len(examples)).sum() for p in ("fp32", "bf16"))
    assert fast != exact and fast.item() == pytest.approx(exact.item(), rel=0.01)
    assert F.cosine_similarity(*(gradients(model.network, x) for x in (exact, fast)), 0) > 0.99


def test_a_chat_model_reads_each_dialogue_once_and_scores_only_targets(tiny, shop):
    model = DialogueModel(tiny("llama"))
    dialogue = max(read_dialogues(shop.train), key=lambda d: len(d.turns))
    examples = [reply_example(model.format, r, NoteGiver(Glossary())) for r in replies_of(dialogue)]
    [one] = share_passes(examples)
    scored = [model.vocabulary.text(one.tokens[start:stop]) for _, start, stop in one.targets]
    assert len(scored) > 1
    assert scored == [turn.content for turn in dialogue.turns if turn.role == "assistant"]


@pytest.mark.parametrize("processes", [1, 2, 16])
def test_pieces_hold_each_pass_once_and_come_in_equal_numbers(tiny, shop, processes):
    passes = share_passes(examples_of(DialogueModel(tiny("bart")), shop.train))
    pieces = deal_pieces(passes, 120, processes)
    assert len(pieces) % processes == 0 and all(pieces)
    assert sorted(e for piece in pieces for one in piece for e, _, _ in one.targets) == [*range(9)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_dropout_keeps_the_mean_and_differs_each_time(dtype):
    torch.manual_seed(0)
    ones = torch.ones(1000, 1000, dtype=dtype)
    first, second = kernels.dropout(ones, 0.1), kernels.dropout(ones, 0.1)
    assert first.float().mean().item() == pytest.approx(1, abs=0.002)
    assert (first == 0).float().mean().item() == pytest.approx(0.1, abs=0.005)
    assert ((first == 0) & (second == 0)).float().mean().item() == pytest.approx(0.01, abs=0.002)
    assert kernels.dropout(ones, 0.1, training=False).equal(ones)


@pytest.mark.parametrize(
    ("linear", "error"), [(kernels.fp32_linear, 1e-5), (int8.int8_linear, 0.04)]
)
def test_a_linear_stand_in_agrees_with_torch_despite_outliers(linear, error):
    if linear is int8.int8_linear and not (has_fast_int8(CPU) and int8.compiles()):
        pytest.skip("needs AVX-512 VNNI and a C++ compiler")
    torch.manual_seed(0)
    x, weight, bias = torch.randn(300, 256), torch.randn(384, 256), torch.randn(384)
    x[:, 7] *= 50
    inputs, grad = [t.requires_grad_() for t in (x, weight, bias)], torch.randn(300, 384)
    ours, theirs = (
        (y := f(*inputs), *torch.autograd.grad(y, inputs, grad)) for f in (linear, F.linear)
    )
    assert all((a - b).norm() < error * b.norm() for a, b in zip(ours, theirs, strict=True))


@pytest.mark.parametrize(
    ("features", "compiler", "chosen"),
    [
        ({}, True, "fp32"),
        ({"avx512_vnni": True}, False, "fp32"),
        ({"avx512_vnni": True}, True, "int8"),
        ({"avx512_vnni": True, "amx_bf16": True}, True, "bf16"),
    ],
)
def test_the_precision_follows_the_hardware(monkeypatch, features, compiler, chosen):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    monkeypatch.setattr(int8, "compiles", lambda: compiler)
    assert precision.choose_precision("auto", CPU) == chosen


def test_a_gpu_without_bf16_gets_fp32_and_never_fp16(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: False)
    assert precision.choose_precision("auto", torch.device("cuda")) == "fp32"
