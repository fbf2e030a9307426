"""The photo recipe in the webdataset package, with batches made in the workers of a WebLoader."""

from importlib.metadata import version

import harness
import webdataset
from harness import Batches
from recipes import SHARD_SHUFFLE_BUFFER, Photos
from script import CORES
from sources import list_shards
from torch_steps import photo_batcher


def photos(recipe: Photos, workers: int, shards: str) -> Batches:
    batches = (
        webdataset.WebDataset(list_shards(shards), resampled=True, shardshuffle=False)
        .shuffle(SHARD_SHUFFLE_BUFFER)
        .map(lambda sample: (sample["jpg"], int(sample["cls"])))
        .batched(recipe.batch_size, collation_fn=photo_batcher(recipe))
    )
    loader = webdataset.WebLoader(
        batches, batch_size=None, num_workers=workers, multiprocessing_context="fork"
    )
    return harness.batches_of(loader)


if __name__ == "__main__":
    harness.main(version("webdataset"), {Photos: photos}, "num_workers", (CORES, CORES + 1))
