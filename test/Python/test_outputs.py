"""Outputs as arrays of each framework: their types, their memory, and who may write to it."""

import ctypes
import gc
import warnings

import numpy as np
import pipec
import pytest

SCALARS = ["u8", "u16", "u32", "i8", "i16", "i32", "i64", "f16", "f32", "f64"]
EVERY_TYPE = ", ".join(f'"{name}": {name}(i)' for name in SCALARS)

# Each of these could hand out memory that a later epoch reads again.
SHARING = {
    "sliced": "from_slices(x)",
    "sliced_batch": "from_slices(x).batch(2)",
    "sliced_map": "from_slices(x).map(row => row).take(3)",
    "constant": "range(3).map(i => x)",
    "repeated": "from_slices(x).map(row => row + 1.0).batch(2).repeat(2)",
    "repeated_stream": "from_slices(x).filter(row => row[0] > 0.0).batch(9).repeat(4)",
    "cached": "from_slices(x).map(row => row + 1.0).cache()",
    "cached_batch": "from_slices(x).batch(2).cache()",
    "unbatched": "from_slices(x).batch(2).cache().unbatch()",
    "windows": "from_slices(x).window(2, 1)",
    "packed": "from_slices(x).pack(3)",
    "nested": "range(2).flat_map(i => from_slices(x))",
    "mixed": "from_slices(x).map(row => row + 1.0).concatenate(from_slices(x))",
}
PROGRAM = f"""
pipeline types() {{ range(3).map(i => {{"bool": i > 0, {EVERY_TYPE}}}).batch(3) }}
pipeline scalars() {{ range(1, 2).map(i => {{"bool": i > 0, {EVERY_TYPE}}}) }}
pipeline brain() {{ range(1, 2).map(i => (bf16(i), bf16(arange(3)))) }}
pipeline shaped() {{ range(2).map(i => {{id: i, pair: (arange(0), {{text: "a"}})}}).batch(2) }}
pipeline twice() {{ range(2).map(i => arange(4) + i).batch(2).map(b => (b, b)) }}
pipeline large(n: i64 = 4) {{ range(n).map(i => fill([64, 64], f32(i))).batch(2) }}
pipeline labelled(n: i64) {{ range(n).map(i => (fill([64, 64], f32(i)), i32(i))).batch(2) }}
pipeline wide(start: i64) {{ range(start, start + 2).batch(2) }}
""" + "".join(f"pipeline {name}(x: f32[?, 3]) {{ {body} }}\n" for name, body in SHARING.items())


@pytest.fixture(scope="module")
def artifact():
    return pipec.build(PROGRAM)


@pytest.fixture(params=["numpy", "torch", "jax", "dlpack"])
def output(request):
    if request.param in ("torch", "jax"):
        pytest.importorskip(request.param)
    return request.param


def first(artifact, pipeline, **options):
    return next(iter(pipec.load(artifact, pipeline, **options)))


def to_numpy(array):
    return np.from_dlpack(array) if isinstance(array, pipec.Tensor) else np.asarray(array)


@pytest.mark.parametrize(("pipeline", "expected"), [("types", [0, 1, 2]), ("scalars", 1)])
def test_every_type_arrives(artifact, output, pipeline, expected):
    with warnings.catch_warnings(action="ignore"):
        record = first(artifact, pipeline, output=output)
    assert to_numpy(record.pop("bool")).tolist() == (np.array(expected) > 0).tolist()
    assert list(record) == SCALARS
    for name, field in record.items():
        bits = min(int(name[1:]), 32 if output == "jax" else 64)
        assert to_numpy(field).dtype == f"{name[0]}{bits // 8}"
        assert to_numpy(field).tolist() == expected


@pytest.mark.parametrize("output", ["numpy", "torch", "jax"], indirect=True)
def test_bf16_arrives(artifact, output):
    pytest.importorskip("ml_dtypes")
    scalar, vector = first(artifact, "brain", output=output)
    assert all(str(field.dtype).endswith("bfloat16") for field in (scalar, vector))
    assert (scalar.shape, float(scalar)) == ((), 1)
    assert [float(value) for value in vector] == [0, 1, 2]


def test_the_structure_is_mirrored(artifact, output):
    batch = first(artifact, "shaped", output=output)
    assert list(batch) == ["id", "pair"]
    assert type(batch["pair"]) is tuple
    empty, inner = batch["pair"]
    assert tuple(empty.shape) == (2, 0)
    assert (inner["text"].dtype, inner["text"].tolist()) == (object, [b"a", b"a"])


@pytest.mark.parametrize("output", ["numpy", "torch", "jax"], indirect=True)
def test_an_array_lies_where_the_pipeline_wrote_it(artifact, output, monkeypatch):
    written = []

    def spy(*arguments, **options):
        form, finish = recipe(*arguments, **options)

        def note(made):
            written.append(made.ctypes.data if output != "torch" else capsule_address(made))
            return finish(made) if finish else made

        return form, note

    recipe = pipec._load.recipe
    monkeypatch.setattr(pipec._load, "recipe", spy)
    array = first(artifact, "large", output=output)
    if output == "numpy":
        assert not array.flags.owndata
    address = {"torch": "data_ptr", "jax": "unsafe_buffer_pointer"}.get(output)
    assert written == [getattr(array, address)() if address else array.ctypes.data]


def capsule_address(capsule):
    signature = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    tensor = signature(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    return ctypes.c_void_p.from_address(tensor).value


def test_a_batch_outlives_its_loader(artifact, output):
    kept = list(pipec.load(artifact, "large", output=output))
    gc.collect()
    list(pipec.load(artifact, "large", params={"n": 40}))
    assert [np.unique(to_numpy(batch)).tolist() for batch in kept] == [[0, 1], [2, 3]]


def test_no_batch_that_is_kept_is_overwritten(artifact, output):
    loader = pipec.load(artifact, "large", params={"n": 400}, memory="1M", output=output)
    kept = np.concatenate([to_numpy(batch) for batch in list(loader)])
    assert kept.nbytes > 6 << 20
    assert (kept == np.arange(400)[:, None, None]).all()


@pytest.mark.parametrize("output", ["numpy", "torch", "jax"], indirect=True)
def test_labels_that_are_kept_do_not_keep_their_images(artifact, output):
    loader = pipec.load(artifact, "labelled", params={"n": 4000}, memory="1M", output=output)
    addresses, labels = set(), []
    for image, label in loader:
        addresses.add(to_numpy(image).ctypes.data)
        labels.append(label)
    assert np.concatenate([to_numpy(it) for it in labels]).tolist() == list(range(4000))
    assert len(addresses) < len(labels) / 2, "the images' memory was not used again"


@pytest.fixture(scope="module", params=[0, 2])
def either_level(request):
    return pipec.build(PROGRAM, opt_level=request.param)


@pytest.mark.parametrize("output", ["numpy", "torch"], indirect=True)
@pytest.mark.parametrize("pipeline", SHARING)
def test_writing_to_a_batch_changes_nothing_else(either_level, output, pipeline):
    table = np.arange(12, dtype=np.float32).reshape(4, 3)
    expected = [row.tolist() for row in pipec.load(either_level, pipeline, params={"x": table})]
    loader = pipec.load(either_level, pipeline, params={"x": table}, output=output)
    for epoch in (0, 0, 1, 2):
        loader.set_epoch(epoch)
        for batch, wanted in zip(loader, expected, strict=True):
            assert batch.tolist() == wanted
            if output == "torch" or batch.flags.writeable:
                batch[...] = -1
    assert table.ravel().tolist() == list(range(12))


def test_only_shared_memory_is_read_only(either_level):
    params = {"x": np.ones((4, 3), np.float32)}
    writable = {
        name for name in SHARING if first(either_level, name, params=params).flags.writeable
    }
    assert writable >= {"sliced_batch", "repeated", "windows", "packed"}
    assert not writable & {"sliced", "cached", "cached_batch"}
    left, right = first(either_level, "twice")
    assert not (left.flags.writeable and np.shares_memory(left, right))


def test_dlpack_marks_or_copies_shared_memory(artifact):
    table = np.ones((4, 3), np.float32)
    tensor = first(artifact, "sliced", params={"x": table}, output="dlpack")
    assert (tensor.shape, tensor.dtype, tensor.device) == ((3,), "f32", None)
    view = np.from_dlpack(tensor)
    assert view.ctypes.data == tensor.data_ptr() == table.ctypes.data
    assert not view.flags.writeable
    copy = np.from_dlpack(tensor, copy=True)
    assert copy.flags.writeable
    assert not np.shares_memory(copy, table)
    assert capsule_address(tensor.__dlpack__()) != table.ctypes.data
    with pytest.raises(BufferError, match="needs a copy"):
        tensor.__dlpack__(copy=False)


def test_jax_never_wraps_an_integer(artifact):
    jax = pytest.importorskip("jax")
    options = {"output": "jax", "params": {"start": 2**31 - 1}}
    with pytest.raises(pipec.DataError, match=r"holds 2147483648, .* jax_enable_x64"):
        first(artifact, "wide", **options)
    with jax.enable_x64(True):
        assert first(artifact, "wide", **options).tolist() == [2**31 - 1, 2**31]
    with pytest.warns(pipec.PipelineWarning, match="rounds the field 'f64' from f64 to f32"):
        first(artifact, "types", output="jax")
