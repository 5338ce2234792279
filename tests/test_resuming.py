import json
import os
import signal
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import kechat
from kechat import UserError
from kechat.storage import bundled_folder
from kechat.training.learner import Learner
from kechat.training.output import Output
from kechat.training.recipe_file import load_recipe

# Dies as `kill -9` would have it, halfway through writing its second checkpoint.
KILLED_WHILE_SAVING = """
import os, signal, sys, torch, kechat
save, calls = torch.save, []
def dying(state, file):
    calls.append(1)
    if len(calls) == 2:
        file.write(b"half"); file.flush(); os.kill(os.getpid(), signal.SIGKILL)
    save(state, file)
torch.save = dying
kechat.train("ke-bart", sys.argv[1:])
"""
# Accelerate turns FSDP on for GPUs only, but torch's sharding runs on CPU processes too.
SHARDED_ON_THE_CPU = """
import sys, accelerate, kechat
from accelerate.state import AcceleratorState
start = AcceleratorState.__init__
def sharded(self, *args, fsdp_plugin=None, **options):
    start(self, *args, **options)
    if fsdp_plugin:
        self.distributed_type, self.fsdp_plugin = accelerate.DistributedType.FSDP, fsdp_plugin
        accelerate.PartialState().distributed_type = self.distributed_type
AcceleratorState.__init__ = sharded
kechat.train("ke-bart", sys.argv[1:], resume=True)
assert AcceleratorState().is_fsdp2
"""


def typed(changes):
    return [f"{key}={value}" for key, value in changes.items()]


def stop_at(monkeypatch, last_step, number):
    step = Learner.step

    def signalled(self, examples, index, rate):
        if index + 1 == last_step:
            os.kill(os.getpid(), number)
        return step(self, examples, index, rate)

    monkeypatch.setattr(Learner, "step", signalled)


def assert_same_run(one, other):
    assert (one / "metrics.jsonl").read_text() == (other / "metrics.jsonl").read_text()
    ours, theirs = (load_file(next(folder.glob("*.safetensors"))) for folder in (one, other))
    assert all(ours[name].equal(theirs[name]) for name in theirs)


@pytest.mark.parametrize(
    ("number", "ending", "more"),
    [(signal.SIGINT, KeyboardInterrupt, {}), (signal.SIGTERM, SystemExit, {"lora": 2})],
)
def test_stopped_in_the_second_epoch_and_resumed_equals_unbroken(
    quick, tmp_path, monkeypatch, capsys, number, ending, more
):
    more = more | {"max_steps": None, "epochs": 3, "validate_every": 4}
    steps = kechat.train("ke-bart", quick(tmp_path / "unbroken", **more))["steps"]
    stop_at(monkeypatch, steps // 3 + 3, number)
    with pytest.raises(ending):
        kechat.train("ke-bart", quick(tmp_path / "run", checkpoint_every=2, **more))
    assert "--resume" in capsys.readouterr().err
    assert [p.name for p in (tmp_path / "run" / "checkpoints").iterdir()] == [
        f"step-{steps // 3 + 3}"
    ]
    kechat.train("ke-bart", quick(tmp_path / "run", **more), resume=True)
    assert_same_run(tmp_path / "run", tmp_path / "unbroken")


def test_killed_during_a_save_it_resumes_from_the_last_whole_checkpoint(quick, tmp_path, capsys):
    changes = quick(tmp_path / "run", max_steps=8, checkpoint_every=3, validate_every=2)
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_SAVING, *typed(changes)])
    assert killed.returncode == -signal.SIGKILL
    kechat.train("ke-bart", changes, resume=True)
    assert "from step 3" in capsys.readouterr().err
    kechat.train("ke-bart", changes | {"output": str(tmp_path / "unbroken")})
    assert_same_run(tmp_path / "run", tmp_path / "unbroken")


def test_a_changed_recipe_or_data_file_is_noticed(quick, tmp_path, monkeypatch, shop):
    data = tmp_path / "moved.jsonl"
    data.write_text(shop.train.read_text().replace("the", "a", 1))
    stop_at(monkeypatch, 2, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        kechat.train("ke-bart", quick(tmp_path / "run"))
    with pytest.raises(UserError, match="batch_size was 8 and is now 4"):
        kechat.train("ke-bart", quick(tmp_path / "run", batch_size=4), resume=True)
    moved = quick(tmp_path / "run", **{"data.train": str(data)})
    with pytest.raises(UserError, match=r"content of data\.train has changed"):
        kechat.train("ke-bart", moved, resume=True)
    data.write_text(shop.train.read_text())
    finished = kechat.train("ke-bart", moved, resume=True)
    assert finished["steps"] == 4 and kechat.train("ke-bart", moved, resume=True) == finished


def test_two_runs_cannot_write_one_folder(quick, tmp_path):
    changes = quick(tmp_path / "run")
    with (
        Output(load_recipe("ke-bart", changes)).locked(),
        pytest.raises(UserError, match="Another process"),
    ):
        kechat.train("ke-bart", changes)


def launch_two(config, arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "accelerate.commands.launch", "--num_processes", "2"]
    command += ["--config_file", bundled_folder("recipes") / "accelerate" / f"{config}.yaml"]
    command += ["--main_process_ip", "127.0.0.1", "--main_process_port", str(port)]
    loopback = {"OMP_NUM_THREADS": "1", "GLOO_SOCKET_IFNAME": socket.if_indextoname(1)}
    subprocess.run([*command, *arguments], env=os.environ | loopback, check=True, timeout=300)


@pytest.mark.skipif(torch.cuda.device_count() == 1, reason="two processes cannot share one GPU")
@pytest.mark.parametrize("config", ["multi-gpu", "fsdp"])
def test_two_processes_match_one_and_end_at_the_same_step(
    quick, tmp_path, write, metrics, monkeypatch, config
):
    five = write("five.jsonl", [{"prompt": "Hi " * n, "reply": "Hello " * n} for n in range(1, 6)])
    changes = quick(
        tmp_path / "one", "bart-no-dropout", max_steps=10, batch_size=7, validate_every=5
    )
    changes["data.valid"] = str(five)
    kechat.train("ke-bart", changes)
    # The two take over from one that was stopped, and write checkpoints of their own.
    changes |= {"output": str(tmp_path / "two"), "checkpoint_every": 4}
    stop_at(monkeypatch, 1, signal.SIGINT)
    with pytest.raises(KeyboardInterrupt):
        kechat.train("ke-bart", changes)
    if config == "fsdp":
        launch_two(config, [write("sharded.py", SHARDED_ON_THE_CPU), *typed(changes)])
    else:
        launch_two(config, ["-m", "kechat", "train", "ke-bart", *typed(changes), "--resume"])
    for name in (
        "step",
        "reply_loss",
        "hypernym_loss",
        "gradient_norm",
        "valid_perplexity",
        "valid_tokens",
    ):
        assert metrics(tmp_path / "two", name) == pytest.approx(
            metrics(tmp_path / "one", name), rel=1e-3
        )
    assert metrics(tmp_path / "two", "step")[-1] == 10
    saved = kechat.evaluate(tmp_path / "two", five)["splits"]["five"]["perplexity"]
    assert saved == pytest.approx(min(metrics(tmp_path / "one", "valid_perplexity")[1:]), rel=1e-3)


def test_a_run_of_format_version_1_still_replies_and_resumes(quick, tmp_path):
    first = kechat.train("ke-bart", quick(tmp_path / "run"))
    file = tmp_path / "run/kechat.json"
    record = json.loads(file.read_text())
    recipe = record["training"]["recipe"]
    del (
        recipe["rename"],
        recipe["drop_notes"],
        recipe["dropout"],
        recipe["min_steps"],
        recipe["objectives"]["drills"],
    )
    del recipe["user_share"], record["input"]["marks_strangers"]
    file.write_text(json.dumps(record | {"format_version": 1}))
    assert kechat.Generator(tmp_path / "run").reply("Hi Zorvia").notes == []
    assert kechat.train("ke-bart", quick(tmp_path / "run"), resume=True) == first
