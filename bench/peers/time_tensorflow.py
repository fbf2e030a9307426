"""The recipes in tf.data, tuned as its performance guide advises."""

from collections.abc import Sequence
from typing import Any

import harness
import tensorflow as tf
from harness import Batches
from photo_files import list_photos
from recipes import (
    CROP_AREA,
    CROP_RATIO,
    PHOTO_MEAN,
    PHOTO_STD,
    Increment,
    Photos,
    Records,
    SmallImages,
    Tokens,
)
from script import CORES
from sources import batched, encoded_photos, read_small_images

AUTOTUNE = tf.data.AUTOTUNE
Dataset = tf.data.Dataset
DOCUMENTS_PARSED_AT_ONCE = 256


def iterate(batches: Any, threads: int, in_order: bool = False) -> Batches:
    """One iterator serves all epochs, so that the tuner keeps what it has learnt."""
    options = tf.data.Options()
    options.deterministic = in_order
    if threads:
        options.threading.private_threadpool_size = threads
        options.threading.max_intra_op_parallelism = 1
    return harness.batches_of(batches.prefetch(AUTOTUNE).with_options(options))


def normalise(
    pixels: Any, mean: Sequence[float], std: Sequence[float], side: int, channels_last: bool
) -> Any:
    """Broadcasting over whole planes or rows is much faster than over interleaved channels."""
    if len(mean) == 1:
        return (tf.cast(pixels, tf.float32) - mean[0]) / std[0]
    if channels_last:
        return (tf.cast(pixels, tf.float32) - [mean] * side) / ([std] * side)
    planes = tf.cast(tf.experimental.numpy.moveaxis(pixels, -1, -3), tf.float32)
    return (planes - tf.reshape(mean, [-1, 1, 1])) / tf.reshape(std, [-1, 1, 1])


def choose_window(recipe: Photos, shape: Any) -> tuple[Any, Any]:
    """Its corner and its size."""
    if recipe.shorter_side:
        side = tf.reduce_min(shape[:2]) * recipe.side // recipe.shorter_side
        return (shape[:2] - side) // 2, tf.stack([side, side])
    begin, size, _ = tf.image.sample_distorted_bounding_box(
        shape,
        tf.zeros([1, 0, 4]),
        min_object_covered=0.0,
        aspect_ratio_range=CROP_RATIO,
        area_range=CROP_AREA,
        max_attempts=10,
        use_image_if_no_bounding_boxes=True,
    )
    return begin[:2], size[:2]


def photos(recipe: Photos, threads: int, root: str = "", shards: str = "") -> Batches:
    def finish(crop: Any, label: Any) -> tuple[Any, Any]:
        view = tf.image.resize(crop, [recipe.side, recipe.side], antialias=True)
        if not recipe.shorter_side:
            view = tf.image.random_flip_left_right(view)
        image = normalise(view, PHOTO_MEAN, PHOTO_STD, recipe.side, recipe.channels_last)
        return tf.cast(image, tf.float16) if recipe.type == "f16" else image, label

    def from_jpeg(data: Any, label: Any) -> tuple[Any, Any]:
        window = tf.concat(choose_window(recipe, tf.image.extract_jpeg_shape(data)), 0)
        return finish(tf.image.decode_and_crop_jpeg(data, window, channels=3), label)

    def from_pixels(image: Any, label: Any) -> tuple[Any, Any]:
        corner, size = choose_window(recipe, tf.shape(image))
        crop = tf.slice(image, [corner[0], corner[1], 0], [size[0], size[1], 3])
        return finish(tf.ensure_shape(crop, [None, None, 3]), label)

    def read(path: Any, label: Any) -> tuple[Any, Any]:
        return tf.io.read_file(path), label

    def decode(path: Any, label: Any) -> tuple[Any, Any]:
        return tf.image.decode_jpeg(tf.io.read_file(path), channels=3), label

    def is_landscape(data: Any, _: Any) -> Any:
        shape = tf.image.extract_jpeg_shape(data)
        return shape[1] > shape[0]

    def shard_groups() -> Any:
        for group in batched(encoded_photos(recipe, shards=shards), recipe.batch_size):
            yield tuple(zip(*group, strict=True))

    if shards:
        types = (tf.TensorSpec([None], tf.string), tf.TensorSpec([None], tf.int64))
        groups = Dataset.from_generator(shard_groups, output_signature=types).prefetch(2)
        samples = groups.unbatch().map(from_jpeg, AUTOTUNE)
    else:
        paths, labels = list_photos(root)
        files = Dataset.from_tensor_slices((paths, tf.constant(labels, tf.int64)))
        order = (files if recipe.shorter_side else files.shuffle(len(paths))).repeat()
        if recipe.is_cached:
            decoded = files.map(decode, AUTOTUNE).cache()
            samples = decoded.shuffle(len(paths)).repeat().map(from_pixels, AUTOTUNE)
        elif recipe.keeps_landscapes:
            samples = order.map(read).filter(is_landscape).map(from_jpeg, AUTOTUNE)
        else:
            samples = order.map(lambda *file: from_jpeg(*read(*file)), AUTOTUNE)
    return iterate(samples.batch(recipe.batch_size, drop_remainder=True), threads)


def small_images(recipe: SmallImages, threads: int, **paths: str) -> Batches:
    def augment(batch: Any, labels: Any) -> tuple[Any, Any]:
        """Crops and flips a whole batch at once, by gathering each image's rows and columns."""
        count = recipe.batch_size
        padded = tf.pad(batch, [[0, 0], [recipe.pad] * 2, [recipe.pad] * 2, [0, 0]])
        steps = tf.range(recipe.side)
        top, left = tf.unstack(tf.random.uniform([2, count, 1], 0, 2 * recipe.pad + 1, tf.int32))
        columns = left + tf.where(tf.random.uniform([count, 1]) < 0.5, steps, steps[::-1])
        rows = tf.gather(padded, top + steps, axis=1, batch_dims=1)
        crops = tf.gather(rows, columns, axis=2, batch_dims=1)
        return normalise(crops, recipe.mean, recipe.std, recipe.side, recipe.channels_last), labels

    def epoch(_: Any) -> Any:
        """Shuffles the indices at once, which is faster than a buffer of single images."""
        order = tf.random.shuffle(tf.range(len(pixels)))[len(pixels) % recipe.batch_size :]
        return Dataset.from_tensor_slices(tf.reshape(order, [-1, recipe.batch_size]))

    def make_batch(rows: Any) -> tuple[Any, Any]:
        return augment(tf.gather(pixels, rows), tf.gather(classes, rows))

    pixels, classes = map(tf.constant, read_small_images(recipe, **paths))
    return iterate(Dataset.range(1).repeat().flat_map(epoch).map(make_batch, AUTOTUNE), threads)


def records(recipe: Records, threads: int, path: str) -> Batches:
    types = {
        recipe.label: tf.int64,
        **dict.fromkeys(recipe.numbers, tf.float32),
        **dict.fromkeys(recipe.categories, tf.string),
    }
    schema = {name: tf.io.FixedLenFeature([], dtype) for name, dtype in types.items()}
    lists = [recipe.id_list] if recipe.id_list else []
    schema |= {name: tf.io.FixedLenSequenceFeature([], tf.int64, True) for name in lists}

    def features(batch: Any) -> tuple[Any, ...]:
        if recipe.format == "csv":
            required = [tf.constant([], dtype) for dtype in types.values()]
            columns = dict(zip(types, tf.io.decode_csv(batch, required), strict=True))
        else:
            columns = tf.io.parse_example(batch, schema)
        buckets = [
            tf.strings.to_hash_bucket_fast(columns[name], recipe.buckets)
            for name in recipe.categories
        ]
        numbers = tf.math.log1p(tf.stack([columns[name] for name in recipe.numbers], 1))
        return numbers, tf.stack(buckets, 1), *(columns[name] for name in [*lists, recipe.label])

    is_csv = recipe.format == "csv"
    rows = tf.data.TextLineDataset(path).skip(1) if is_csv else tf.data.TFRecordDataset(path)
    batches = rows.batch(recipe.batch_size, drop_remainder=True).repeat()
    return iterate(batches.map(features, AUTOTUNE), threads)


def increment(recipe: Increment, threads: int, n: str) -> Batches:
    batches = Dataset.range(int(n)).batch(recipe.batch_size, drop_remainder=True).repeat()
    sums = batches.map(lambda x: (x + 1,))
    if recipe.divisor:
        kept = sums.map(lambda x: (tf.boolean_mask(x, x % recipe.divisor != 0),), AUTOTUNE)
        sums = kept.rebatch(recipe.batch_size)
    return iterate(sums, threads, in_order=True)


def tokens(recipe: Tokens, threads: int, path: str) -> Batches:
    def join(documents: Any) -> Any:
        parsed = tf.io.parse_example(documents, {"tokens": tf.io.RaggedFeature(tf.int64)})
        return tf.cast(parsed["tokens"].flat_values, tf.int32)

    def cut(joined: Any) -> tuple[Any, Any]:
        rows = tf.reshape(joined, [recipe.batch_size, recipe.length + 1])
        return rows[:, :-1], rows[:, 1:]

    documents = tf.data.TFRecordDataset(path).repeat().shuffle(recipe.shuffle_buffer)
    stream = documents.batch(DOCUMENTS_PARSED_AT_ONCE).map(join, AUTOTUNE)
    pieces = stream.rebatch(recipe.batch_size * (recipe.length + 1))
    return iterate(pieces.map(cut, AUTOTUNE), threads)


if __name__ == "__main__":
    harness.main(
        tf.__version__,
        {
            Photos: photos,
            SmallImages: small_images,
            Records: records,
            Increment: increment,
            Tokens: tokens,
        },
        "private_threadpool_size",
        (0, CORES),
    )
