import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from safetensors.torch import load_file

import kechat
from kechat import UserError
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


def launch_two(arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    config = Path(__file__).parents[1] / "recipes" / "accelerate" / "multi-gpu.yaml"
    launch = f"accelerate.commands.launch --num_processes 2 --main_process_port {port}".split()
    hidden = {
        "CUDA_VISIBLE_DEVICES": "",
        "OMP_NUM_THREADS": "1",
        "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
    }
    command = [
        sys.executable,
        "-m",
        *launch,
        "--config_file",
        config,
        "--main_process_ip",
        "127.0.0.1",
        "--gpu_ids",
        "all",
    ]
    subprocess.run([*command, *arguments], env=os.environ | hidden, check=True, timeout=300)


def test_two_processes_match_one_and_end_at_the_same_step(
    quick, tmp_path, write, metrics, monkeypatch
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
    launch_two(["-m", "kechat", "train", "ke-bart", *typed(changes), "--resume"])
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
