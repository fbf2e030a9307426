"""One rank of a job of test_torchrun.py: the example's trainer, watched and perhaps killed."""

import json
import os
import signal
import sys
from pathlib import Path

import classifier
import pipec
import torch.distributed
import torch.distributed.checkpoint as dcp
from torch.nn.parallel import DistributedDataParallel

# After these, each rank has a position of its own.
UNEVEN = """
    pipeline filtered() { range(60).shuffle().distribute().filter(i => i % 3 != 0).batch(2) }
    pipeline interleaved() {
      range(12).shuffle().distribute().interleave(i => range(10 * i, 11 * i), cycle_length = 2)
    }
"""
PIPELINES = ("filtered", "interleaved")


def note(**facts):
    with open(Path(sys.argv[1], f"rank{os.environ['RANK']}.jsonl"), "a") as log:
        print(json.dumps(facts), file=log)


def save_or_resume_uneven(folder):
    loaders = {name: pipec.load(UNEVEN, name) for name in PIPELINES}
    if not folder.exists():
        for name, loader in loaders.items():
            outputs = iter(loader)
            note(**{name: [next(outputs).tolist() for _ in range(2 + loader.rank)]})
        torch.distributed.barrier()
        dcp.save(loaders, checkpoint_id=folder)
        return
    try:
        dcp.load(loaders, checkpoint_id=folder)
    except (pipec.Error, dcp.CheckpointException) as error:
        note(refusal=str(error))
    else:
        note(**{name: [it.tolist() for it in loader] for name, loader in loaders.items()})


def main():
    _, uneven, last_step, *arguments = sys.argv[1:]
    torch.distributed.init_process_group("gloo")
    loader = pipec.load("pipeline main() { range(1) }")
    note(place=[loader.rank, loader.world, loader.threads])
    save_or_resume_uneven(Path(uneven))

    step = classifier.Training.step

    def watched_step(training, images, labels):
        if training.steps == int(last_step) and loader.rank == 1:
            os.kill(os.getpid(), signal.SIGKILL)
        loss = step(training, images, labels)
        note(labels=labels.tolist())
        return loss

    classifier.Training.step = watched_step
    classifier.train(classifier.parse_options(arguments), wrap=DistributedDataParallel)
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
