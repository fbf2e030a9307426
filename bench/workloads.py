"""The benchmark's workloads: pipec's program, the recipe for the peers, and which of them run."""

from dataclasses import dataclass

from recipes import Increment, Photos, Recipe, Records, SmallImages, Tokens

# pipec's ratio is to the fastest of these.
MAIN_PEERS = ("tensorflow", "pytorch", "dali")
MOST_PEERS = (*MAIN_PEERS, "spdl", "grain", "ffcv")
TENSORFLOW = ("tensorflow",)


@dataclass(frozen=True)
class Workload:
    name: str
    program: str
    pipeline: str
    recipe: Recipe
    peers: tuple[str, ...]
    target: float = 1.5

    @property
    def is_variant(self) -> bool:
        return self not in HEADLINES


def photo_variant(name: str, pipeline: str, recipe: Photos, *more_peers: str) -> Workload:
    return Workload(name, "photo_variants.pipe", pipeline, recipe, (*MAIN_PEERS, *more_peers))


HEADLINES = (
    Workload("photos", "photos.pipe", "train", Photos(share=1), MOST_PEERS, 2),
    Workload(
        "photos-cached",
        "photos.pipe",
        "cached",
        Photos(is_cached=True, share=1),
        (*MAIN_PEERS, "ffcv"),
        6,
    ),
    Workload("small-images", "small_images.pipe", "train", SmallImages(), MOST_PEERS, 60),
    Workload("records", "records.pipe", "train", Records(), TENSORFLOW, 6),
    Workload("increment", "increment.pipe", "main", Increment(), TENSORFLOW, 100),
)

COLOUR_IMAGES = SmallImages(
    source="noise",
    count=20_000,
    side=32,
    mean=(125.3, 123.0, 113.9),
    std=(63.0, 62.1, 66.7),
    channels_last=False,
    batch_size=128,
)
SESSIONS = Records(
    count=100_000,
    label="clicked",
    numbers=("user/age", "item/price", "item/rating_count", "context/seconds_on_page"),
    categories=("user/id", "user/country", "item/id", "item/brand", "item/category", "device"),
    id_list="user/viewed_items",
    buckets=50_021,
    batch_size=300,
)
TRIPS = Records(
    format="csv",
    label="tipped",
    numbers=("distance", "duration", "fare", "tolls", "extra", "surcharge", "wait", "speed"),
    categories=("vendor", "pickup_zone", "dropoff_zone", "payment"),
    buckets=10_000,
    batch_size=512,
)

VARIANTS = (
    photo_variant("photos-384", "larger", Photos(side=384, batch_size=24, share=0.25)),
    photo_variant("photos-f16", "half", Photos(type="f16", channels_last=True)),
    photo_variant("photos-eval", "evaluate", Photos(shorter_side=256), "libjpeg"),
    photo_variant("photos-12mp", "large_files", Photos(source="mosaics", batch_size=8), "libjpeg"),
    photo_variant("photos-tar", "shards", Photos(source="tar"), "spdl", "webdataset"),
    photo_variant("photos-filter", "landscapes", Photos(keeps_landscapes=True)),
    photo_variant(
        "photos-cached-f16",
        "cached_half",
        Photos(side=160, batch_size=96, type="f16", channels_last=True, is_cached=True, share=1),
    ),
    Workload(
        "photos-augmented",
        "photos_augmented.pipe",
        "train",
        Photos(is_augmented=True),
        ("pytorch",),
    ),
    Workload("small-images-rgb", "small_images_rgb.pipe", "train", COLOUR_IMAGES, MAIN_PEERS),
    Workload("records-lists", "records_lists.pipe", "train", SESSIONS, TENSORFLOW),
    Workload(
        "increment-filter",
        "increment_filter.pipe",
        "main",
        Increment(divisor=3, batch_size=1000),
        TENSORFLOW,
    ),
    Workload("csv", "csv.pipe", "train", TRIPS, TENSORFLOW),
    Workload("tokens", "tokens.pipe", "train", Tokens(), TENSORFLOW),
)

WORKLOADS = {workload.name: workload for workload in (*HEADLINES, *VARIANTS)}
