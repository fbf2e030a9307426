"""The workloads in tf.data, tuned as its performance guide advises."""

from itertools import islice
from typing import Any

import harness as h
import tensorflow as tf

AUTOTUNE = tf.data.AUTOTUNE


def epochs_of(batches: Any, threads: int) -> h.Epoch:
    """One iterator serves all epochs, so that the tuner keeps what it has learnt."""
    steps = len(batches)
    options = tf.data.Options()
    options.deterministic = False
    if threads:
        options.threading.private_threadpool_size = threads
        options.threading.max_intra_op_parallelism = 1
    iterator = iter(batches.repeat().prefetch(AUTOTUNE).with_options(options))
    if isinstance(batches.element_spec, tuple):
        return lambda: (images for images, _ in islice(iterator, steps))
    return lambda: islice(iterator, steps)


def draw_box(shape: Any) -> tuple[Any, Any]:
    begin, size, _ = tf.image.sample_distorted_bounding_box(
        shape,
        tf.zeros([1, 0, 4]),
        min_object_covered=0.0,
        aspect_ratio_range=h.CROP_RATIO,
        area_range=h.CROP_AREA,
        max_attempts=10,
        use_image_if_no_bounding_boxes=True,
    )
    return begin, size


def finish_photo(crop: Any) -> Any:
    resized = tf.image.resize(crop, [h.PHOTO_SIDE, h.PHOTO_SIDE], antialias=True)
    planes = tf.transpose(tf.image.random_flip_left_right(resized), [2, 0, 1])
    # Broadcasting over whole planes is much faster than over three interleaved channels.
    mean, std = (tf.constant(values, shape=[3, 1, 1]) for values in (h.PHOTO_MEAN, h.PHOTO_STD))
    return (planes - mean) / std


def photos(threads: int, root: str) -> h.Epoch:
    def load(path: Any, label: Any) -> tuple[Any, Any]:
        data = tf.io.read_file(path)
        begin, size = draw_box(tf.image.extract_jpeg_shape(data))
        window = tf.concat([begin[:2], size[:2]], 0)
        return finish_photo(tf.image.decode_and_crop_jpeg(data, window, channels=3)), label

    files = tf.data.Dataset.from_tensor_slices(h.list_photos(root))
    batches = files.shuffle(len(files)).map(load, AUTOTUNE).batch(h.PHOTO_BATCH)
    return epochs_of(batches, threads)


def photos_cached(threads: int, root: str) -> h.Epoch:
    def decode(path: Any, label: Any) -> tuple[Any, Any]:
        return tf.image.decode_jpeg(tf.io.read_file(path), channels=3), label

    def augment(image: Any, label: Any) -> tuple[Any, Any]:
        crop = tf.slice(image, *draw_box(tf.shape(image)))
        return finish_photo(tf.ensure_shape(crop, [None, None, 3])), label

    decoded = tf.data.Dataset.from_tensor_slices(h.list_photos(root)).map(decode, AUTOTUNE).cache()
    batches = decoded.shuffle(len(decoded)).map(augment, AUTOTUNE).batch(h.PHOTO_BATCH)
    return epochs_of(batches, threads)


def small_images(threads: int, images: str, labels: str) -> h.Epoch:
    def augment(batch: Any, labels: Any) -> tuple[Any, Any]:
        """Crops and flips a whole batch at once, by gathering each image's rows and columns."""
        count = tf.shape(batch)[0]
        padded = tf.pad(batch, [[0, 0], [h.SMALL_PAD] * 2, [h.SMALL_PAD] * 2, [0, 0]])
        steps = tf.range(h.SMALL_SIDE)
        top, left = tf.unstack(tf.random.uniform([2, count, 1], 0, 2 * h.SMALL_PAD + 1, tf.int32))
        columns = left + tf.where(tf.random.uniform([count, 1]) < 0.5, steps, steps[::-1])
        rows = tf.gather(padded, top + steps, axis=1, batch_dims=1)
        crops = tf.gather(rows, columns, axis=2, batch_dims=1)
        return (tf.cast(crops, tf.float32) - h.SMALL_MEAN) / h.SMALL_STD, labels

    samples = tf.data.Dataset.from_tensor_slices(h.read_small_images(images, labels)).cache()
    batches = samples.shuffle(len(samples)).batch(h.SMALL_BATCH).map(augment, AUTOTUNE)
    return epochs_of(batches, threads)


def records(threads: int, path: str) -> h.Epoch:
    dense = [f"d{n}" for n in range(h.NUMERIC_FEATURES)]
    sparse = [f"s{n}" for n in range(h.CATEGORICAL_FEATURES)]
    types = (
        {"label": tf.int64} | dict.fromkeys(dense, tf.float32) | dict.fromkeys(sparse, tf.string)
    )
    schema = {name: tf.io.FixedLenFeature([], dtype) for name, dtype in types.items()}

    def features(batch: Any) -> tuple[Any, Any]:
        columns = tf.io.parse_example(batch, schema)
        buckets = [tf.strings.to_hash_bucket_fast(columns[name], h.HASH_BUCKETS) for name in sparse]
        numbers = tf.math.log1p(tf.stack([columns[name] for name in dense], 1))
        return tf.stack(buckets, 1), (numbers, columns["label"])

    raw = tf.data.TFRecordDataset(path).batch(h.RECORD_BATCH)
    counted = raw.apply(tf.data.experimental.assert_cardinality(sum(1 for _ in raw)))
    return epochs_of(counted.map(features, AUTOTUNE), threads)


def increment(threads: int, n: str) -> h.Epoch:
    batches = tf.data.Dataset.range(int(n)).batch(h.INCREMENT_BATCH).map(lambda x: x + 1)
    return epochs_of(batches, threads)


if __name__ == "__main__":
    h.main(
        tf.__version__,
        {
            "photos": photos,
            "photos-cached": photos_cached,
            "small-images": small_images,
            "records": records,
            "increment": increment,
        },
    )
