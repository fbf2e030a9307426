"""The DDP example under torchrun, on loopback: unbroken, killed, and restarted in two sizes.

It is one test, since each launch costs seconds and the later ones need the earlier.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pipec
import pytest
from PIL import Image
from ports import free_ports

torch = pytest.importorskip("torch")

EXAMPLES = Path(__file__).resolve().parents[2] / "examples" / "python"
JOB = Path(__file__).with_name("torchrun_job.py")
SAMPLES, BATCH, EPOCHS, SAVE_EVERY = 60, 3, 3, 7
# Two ranks take 10 steps an epoch, so the last checkpoint lies 4 steps into the second.
LAST_STEP, SAVED_STEP = 16, 14
TIMEOUT_SECONDS = 900


def torchrun(processes, *arguments):
    (port,) = free_ports(1)
    rendezvous = ["--master-addr=127.0.0.1", f"--master-port={port}", "--local-addr=127.0.0.1"]
    command = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={processes}"]
    with subprocess.Popen(
        [*command, "--rdzv-backend=static", *rendezvous, *map(str, arguments)],
        env={
            **os.environ,
            "GLOO_SOCKET_IFNAME": "lo",
            "RES_OPTIONS": "attempts:0",  # Else torch asks the DNS for the name of its own address.
            "PYTHONPATH": f"{os.environ['PYTHONPATH']}:{EXAMPLES}",
        },
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as launcher:
        try:
            return launcher.communicate(timeout=TIMEOUT_SECONDS)[0], launcher.returncode
        finally:
            launcher.terminate()  # It takes its ranks with it.


def collect(facts, key):
    return [item for fact in facts for item in fact.get(key, [])]


@pytest.mark.filterwarnings("ignore:.*this filter follows the distribute")
def test_a_killed_job_goes_on_from_its_checkpoint(tmp_path, monkeypatch):
    # With one photograph in each class, a label names a sample.
    photos = tmp_path / "photos"
    for index in range(SAMPLES):
        (photos / f"{index:02}").mkdir(parents=True)
        pixels = np.random.default_rng(index).integers(0, 256, (16, 16, 3), dtype=np.uint8)
        Image.fromarray(pixels).save(photos / f"{index:02}" / "photo.png")
    flags = [f"--epochs={EPOCHS}", f"--batch-size={BATCH}", f"--save-every={SAVE_EVERY}"]

    def run_job(name, processes, last_step=-1):
        """What each rank noted."""
        logs = tmp_path / f"{name}-logs"
        logs.mkdir()
        arguments = [logs, tmp_path / "uneven", last_step, photos, tmp_path / name, *flags]
        output, status = torchrun(processes, JOB, *arguments)
        assert "SIGKILL" in output if last_step >= 0 else status == 0, output
        texts = [(logs / f"rank{rank}.jsonl").read_text() for rank in range(processes)]
        return [[json.loads(line) for line in text.splitlines()] for text in texts]

    output, status = torchrun(2, EXAMPLES / "classifier_ddp.py", photos, tmp_path / "whole", *flags)
    assert status == 0, output
    killed = run_job("killed", 2, LAST_STEP)
    assert not (tmp_path / "killed" / "weights.pt").exists()
    for name in ("on-two", "on-three"):
        shutil.copytree(tmp_path / "killed", tmp_path / name)
    on_two, on_three = run_job("on-two", 2), run_job("on-three", 3)

    # The same weights, to the bit, from the steps that were left.
    weights = [torch.load(tmp_path / name / "weights.pt") for name in ("whole", "on-two")]
    torch.testing.assert_close(*weights, rtol=0, atol=0)
    assert len(collect(on_two[0], "labels")) == (EPOCHS * 10 - SAVED_STEP) * BATCH

    # Three ranks see the rest of the epoch once, and then a whole epoch.
    before = [it for rank in killed for it in collect(rank, "labels")[30 : SAVED_STEP * BATCH]]
    after = [collect(rank, "labels") for rank in on_three]
    assert sorted(before + [it for labels in after for it in labels[:12]]) == list(range(SAMPLES))
    assert sorted(it for labels in after for it in labels[12:]) == list(range(SAMPLES))

    cores = pipec.load("pipeline main() { range(1) }").threads
    for ranks in (on_two, on_three):
        for rank, facts in enumerate(ranks):
            assert collect(facts, "place") == [rank, len(ranks), max(1, cores // len(ranks))]

    # Where the ranks' states differ, each gets its own back, and another world is refused.
    monkeypatch.syspath_prepend(EXAMPLES)
    from torchrun_job import PIPELINES, UNEVEN

    for name in PIPELINES:
        for rank in range(2):
            unbroken = [it.tolist() for it in pipec.load(UNEVEN, name, rank=rank, world=2)]
            assert collect(killed[rank], name) + collect(on_two[rank], name) == unbroken
    assert all("Missing key" in facts[1]["refusal"] for facts in on_three)
