"""The source npy."""

import gzip
import io

import numpy as np
import pytest
from records import flipped, put, read

CUBE = np.arange(60).reshape(5, 4, 3)


def npy(array, version=None):
    buffer = io.BytesIO()
    np.lib.format.write_array(buffer, array, version)
    return buffer.getvalue()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f4", ">f4"])
def test_versions_and_orders(pipec, version, order, dtype):
    put(pipec, "x", npy(np.array(CUBE / 4, dtype, order=order), version))
    assert read(pipec, 'npy("x", f32[4, 3])') == ((CUBE / 4).tolist(), 0)


@pytest.mark.parametrize(
    ("array", "kind"),
    [
        (np.array([3, -70000, 2**40], ">i8"), "i64"),
        (np.array([1, 2, 255], "u1"), "u8"),
        (np.array([0.5, -2], ">f2"), "f16"),
        (np.array([[True, False], [False, False]]), "bool[2]"),
        (np.array(["a", "", "né😀"], ">U3"), "string"),
        (np.array([["ab", "c"], ["", "d"]]), "string[2]"),
        (np.zeros((2, 0), "i4"), "i32[0]"),
        (np.zeros((0, 2), "f8"), "f64[2]"),
    ],
)
def test_types(pipec, array, kind):
    put(pipec, "x", npy(array))
    assert read(pipec, f'npy("x", {kind})') == (array.tolist(), 0)


def test_byte_strings_lose_their_padding(pipec):
    put(pipec, "x", npy(np.array([b"abc", b"d"])))
    assert read(pipec, 'npy("x", string)') == (["abc", "d"], 0)


@pytest.mark.parametrize("encode", [bytes, gzip.compress])
def test_several_files_may_differ_in_layout_and_in_an_open_extent(pipec, encode):
    arrays = [CUBE.astype("<i2"), CUBE[:0].astype("<i2"), CUBE[:3, :2].astype(">i2")]
    for number, array in enumerate(arrays):
        put(pipec, f"x{number}", encode(npy(array)))
    expected = [row for array in arrays for row in array.tolist()]
    assert read(pipec, 'npy("x*", i16[?, 3])') == (expected, 0)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (npy(CUBE), "its slices are i64[4, 3], but the program says f32[4, 3]"),
        (npy(CUBE[0].astype("f4")), "its slices are f32[3], but the program says f32[4, 3]"),
        (npy(np.array(1.0)), "has no axis to slice"),
        (npy(np.array([1j])), "NumPy's type '<c16', which the language lacks"),
        (npy(np.array([{}])), "pickled Python objects"),
        (npy(np.zeros(1, [("a", "f4")])), "structured array"),
        (npy(CUBE).replace(b"'shape'", b"'shapf'"), "the header of 'x' is malformed"),
        (b"1,2,3\n4,5,6\n", "is not a NumPy array file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_type_is_named_and_never_skipped(pipec, data, message):
    put(pipec, "x", data)
    assert message in read(pipec, 'npy("x", f32[4, 3])', ".ignore_errors()")[1]


@pytest.mark.parametrize(("order", "whole"), [("C", 4), ("F", 0)])
def test_a_file_that_is_cut_short(pipec, order, whole):
    put(pipec, "x", npy(np.array(CUBE, order=order))[:-9])
    outputs, error = read(pipec, 'npy("x", i64[4, 3])')
    assert outputs == CUBE[:whole].tolist()
    assert error.startswith(f"slice {whole} of 'x': the file is cut short at offset 599")
    assert read(pipec, 'npy("x", i64[4, 3])', ".ignore_errors()") == (outputs, 1)


@pytest.mark.parametrize("order", "CF")
def test_resume(pipec, order):
    array = np.arange(6000).reshape(-1, 2)
    put(pipec, "x", npy(np.array(array, order=order)))
    program = pipec.main('npy("x", i64[2])')
    first = pipec.outputs(program, "--take", 2000, "--save-state", "state")
    assert first + pipec.outputs(program, "--load-state", "state") == array.tolist()


@pytest.mark.parametrize("order", "CF")
def test_the_checksum_of_a_compressed_file_is_checked(pipec, order):
    stored = gzip.compress(npy(np.array(CUBE, order=order)), compresslevel=0)
    put(pipec, "x", flipped(stored, len(stored) - 15))
    assert "fails its checksum" in str(read(pipec, 'npy("x", i64[4, 3])')[1])
