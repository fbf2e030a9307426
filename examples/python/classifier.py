"""Trains an image classifier with PyTorch, and goes on from its last checkpoint if there is one.

python classifier.py PHOTOS CHECKPOINTS
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pipec
import torch
from torch import nn
from torch.distributed.checkpoint.state_dict import get_state_dict, set_state_dict
from torch.distributed.checkpoint.state_dict_loader import load
from torch.distributed.checkpoint.state_dict_saver import save


class Training:
    """A model, its optimiser and the count of steps, in the form that a checkpoint takes."""

    def __init__(self, model: nn.Module) -> None:
        self.model = model
        self.optimizer = torch.optim.SGD(model.parameters(), lr=0.02, momentum=0.9)
        self.steps = 0

    def step(self, images: torch.Tensor, labels: torch.Tensor) -> float:
        self.optimizer.zero_grad()
        loss = nn.functional.cross_entropy(self.model(images), labels)
        torch.autograd.backward(loss)
        self.optimizer.step()
        self.steps += 1
        return loss.item()

    def state_dict(self) -> dict[str, Any]:
        model, optimizer = get_state_dict(self.model, self.optimizer)
        return {"model": model, "optimizer": optimizer, "steps": self.steps}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        set_state_dict(
            self.model,
            self.optimizer,
            model_state_dict=state["model"],
            optim_state_dict=state["optimizer"],
        )
        self.steps = state["steps"]


def make_model(classes: int) -> nn.Module:
    torch.manual_seed(0)
    return nn.Sequential(
        nn.Conv2d(3, 16, 4, stride=4),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, stride=2),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(32, classes),
    )


def train(
    options: argparse.Namespace, wrap: Callable[[nn.Module], nn.Module] | None = None
) -> None:
    loader = pipec.load(
        Path(__file__).with_name("classifier.pipe"),
        params={"root": options.photos, "batch_size": options.batch_size},
        output="torch",
    )
    model = make_model(len(loader.classes))
    training = Training(wrap(model) if wrap else model)

    checkpoint = {"training": training, "loader": loader}
    # A checkpoint is whole once it has its metadata, which is written last.
    if saved := sorted(options.checkpoints.glob("step-*/.metadata")):
        load(checkpoint, checkpoint_id=saved[-1].parent)

    for epoch in range(loader.epoch, options.epochs):
        for batch in loader:
            loss = training.step(batch["image"], batch["label"])
            if training.steps % options.save_every == 0:
                save(checkpoint, checkpoint_id=options.checkpoints / f"step-{training.steps:09}")
                if loader.rank == 0:
                    print(f"epoch {epoch}, step {training.steps}: loss {loss:.4f}", flush=True)
    if loader.rank == 0:
        options.checkpoints.mkdir(parents=True, exist_ok=True)
        torch.save(model.state_dict(), options.checkpoints / "weights.pt")


def parse_options(arguments: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Trains an image classifier.")
    parser.add_argument("photos", help="a folder with one subfolder for each class")
    parser.add_argument("checkpoints", type=Path, help="a folder for them and the final weights")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=32, help="of each process")
    parser.add_argument("--save-every", type=int, default=100, metavar="STEPS")
    return parser.parse_args(arguments)


if __name__ == "__main__":
    train(parse_options())
