"""Fits a logistic regression to a click log with JAX.

python ../../bench/click_log.py clicks.tfrecord
python clicks.py clicks.tfrecord
"""

import argparse
from pathlib import Path

import jax
import jax.numpy as jnp
import pipec

BUCKETS = 1_000_000
# A category is rare, so it learns from few rows and needs long steps.
LEARNING_RATES = {"bias": 0.01, "dense": 0.005, "sparse": 10.0}

Arrays = dict[str, jax.Array]


def log_loss(weights: Arrays, batch: Arrays) -> jax.Array:
    categories = weights["sparse"][batch["sparse"]].sum(axis=1)
    logits = weights["bias"] + batch["dense"] @ weights["dense"] + categories
    return jnp.mean(jax.nn.softplus(logits) - batch["label"] * logits)


@jax.jit
def step(weights: Arrays, batch: Arrays) -> tuple[Arrays, jax.Array]:
    loss, slopes = jax.value_and_grad(log_loss)(weights, batch)
    return {
        name: weights[name] - rate * slopes[name] for name, rate in LEARNING_RATES.items()
    }, loss


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Fits a logistic regression to a click log.")
    parser.add_argument("log", help="a TFRecord file, or a glob")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--batch-size", type=int, default=1024)
    options = parser.parse_args(arguments)

    loader = pipec.load(
        Path(__file__).with_name("clicks.pipe"),
        params={"path": options.log, "buckets": BUCKETS, "batch_size": options.batch_size},
        output="jax",
    )
    weights = {"bias": jnp.zeros(()), "dense": jnp.zeros(13), "sparse": jnp.zeros(BUCKETS)}
    for epoch in range(options.epochs):
        total = jnp.zeros(())
        for batch in loader:
            weights, loss = step(weights, batch)
            total += loss
        print(f"epoch {epoch}: loss {total / len(loader):.4f}")


if __name__ == "__main__":
    main()
