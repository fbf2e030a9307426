"""Hands the C interface's DLPack tensors to NumPy and PyTorch, through ctypes alone."""

import ctypes
import gc
import os
import subprocess
from ctypes import byref, c_char_p, c_int32, c_int64, c_void_p
from pathlib import Path

import numpy as np
import pytest
import torch

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PIPEC_BUILD_DIR", ROOT / "build")).resolve()
TYPES = {
    **{f"u{bits}": f"uint{bits}" for bits in (8, 16, 32)},
    **{f"i{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"f{bits}": f"float{bits}" for bits in (16, 32, 64)},
    "bf16": "bfloat16",
    "bool": "bool",
}
CASTS = ", ".join("n > 0" if name == "bool" else f"{name}(n)" for name in TYPES)
PROGRAM = f"""
pipeline types() {{ range(3).map(n => ({CASTS})).batch(3) }}
pipeline shapes() {{ range(7, 8).map(n => (n, [[[n, 1, 2], [3, 4, 5]]])) }}
pipeline rows(table: i32[?, ?]) {{ from_slices(table) }}
pipeline cached() {{ from_slices([[0, 1, 2, 3]]).cache().repeat(2) }}
pipeline batched() {{ range(4).cache().repeat(2).batch(4) }}
"""
PIPEC_END, PIPEC_I32 = 1, 6
Release = ctypes.CFUNCTYPE(None, c_void_p)
new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, c_void_p, c_char_p, c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)
both_versions = pytest.mark.parametrize("is_legacy", [False, True], ids=["versioned", "legacy"])


class Tensor(ctypes.Structure):
    _fields_ = (("type", c_int32), ("rank", c_int32), ("shape", c_void_p), ("data", c_void_p))


class Field:
    """A field of a batch, as a producer of DLPack's Python protocol."""

    def __init__(self, library, batch, index, is_legacy):
        export = library.pipecBatchToLegacyDlpack if is_legacy else library.pipecBatchToDlpack
        self.name = b"dltensor" if is_legacy else b"dltensor_versioned"
        self.tensor, view = c_void_p(), Tensor()
        assert export(batch, c_int64(index), byref(self.tensor), None) == 0
        assert library.pipecBatchField(batch, c_int64(index), byref(view), None) == 0
        self.address = view.data

    def __dlpack__(self, **_):
        return new_capsule(self.tensor, self.name, None)

    def __dlpack_device__(self):
        return (1, 0)


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Yields the fields of each output in an epoch. Only they refer to its memory."""
    folder = tmp_path_factory.mktemp("dlpack")
    (folder / "cases.pipe").write_text(PROGRAM)
    command = [BUILD / "bin" / "pipec", "build", "cases.pipe", "-o", "cases.so"]
    subprocess.run(command, cwd=folder, check=True, timeout=120)
    library = ctypes.CDLL(str(BUILD / "lib" / "libpipec_rt.so"))
    library.pipecOptionsCreate.restype = library.pipecBatchPipeline.restype = c_void_p
    program = c_void_p()
    assert library.pipecProgramLoad(bytes(folder / "cases.so"), byref(program), None) == 0

    def read(pipeline, is_legacy, table=None, release=None):
        options, loader, batch = c_void_p(library.pipecOptionsCreate()), c_void_p(), c_void_p()
        library.pipecOptionsSetPipeline(options, pipeline.encode())
        if table is not None:
            shape = (c_int64 * 2)(*table.shape)
            given = Tensor(PIPEC_I32, 2, ctypes.addressof(shape), table.ctypes.data)
            library.pipecOptionsSetParamBorrowed(options, b"table", byref(given), release, None)
        assert library.pipecLoaderCreate(program, options, byref(loader), None) == 0
        library.pipecOptionsFree(options)
        while (status := library.pipecLoaderNext(loader, byref(batch), None)) == 0:
            count = library.pipecPipelineFieldCount(c_void_p(library.pipecBatchPipeline(batch)))
            fields = [Field(library, batch, index, is_legacy) for index in range(count)]
            library.pipecBatchFree(batch)
            yield fields
        assert status == PIPEC_END
        library.pipecLoaderFree(loader)

    yield read
    library.pipecProgramFree(program)


@both_versions
def test_each_type_arrives_without_a_copy(read, is_legacy):
    [fields] = read("types", is_legacy)
    for field, name in zip(fields, TYPES.values(), strict=True):
        tensor = torch.from_dlpack(field)
        assert tensor.dtype == getattr(torch, name)
        assert tensor.tolist() == ([False, True, True] if name == "bool" else [0, 1, 2])
        assert tensor.data_ptr() == field.address


@both_versions
def test_shapes_and_strides(read, is_legacy):
    [(scalar, cube)] = read("shapes", is_legacy)
    scalar, cube = np.from_dlpack(scalar), np.from_dlpack(cube)
    assert (scalar.shape, scalar.item()) == ((), 7)
    assert cube.tolist() == [[[7, 1, 2], [3, 4, 5]]]
    assert cube.strides == (48, 24, 8)


@both_versions
def test_an_empty_tensor(read, is_legacy):
    [[row]] = read("rows", is_legacy, np.zeros((1, 0), np.int32))
    assert np.from_dlpack(row).shape == (0,)


def test_a_tensor_keeps_a_parameter_and_cannot_change_it(read):
    table = np.arange(6, dtype=np.int32).reshape(2, 3)
    releases = []
    release = Release(releases.append)
    rows = [np.from_dlpack(row) for [row] in read("rows", False, table, release)]
    assert np.shares_memory(rows[1], table) and not rows[1].flags.writeable
    assert not releases
    del rows
    gc.collect()
    assert len(releases) == 1


@pytest.mark.parametrize(("pipeline", "is_writable"), [("cached", False), ("batched", True)])
def test_only_what_a_cache_may_hold_is_read_only(read, pipeline, is_writable):
    flags = [np.from_dlpack(field).flags.writeable for [field] in read(pipeline, False)]
    assert flags == [is_writable] * 2


@pytest.mark.parametrize("pipeline", ["cached", "batched"])
def test_writing_to_a_legacy_tensor_changes_no_later_output(read, pipeline):
    seen = []
    for [field] in read(pipeline, True):
        tensor = torch.from_dlpack(field)
        assert (tensor.data_ptr() == field.address) == (pipeline == "batched")
        seen.append(tensor.tolist())
        tensor.fill_(-1)
    assert seen == [[0, 1, 2, 3]] * 2


def test_the_layout_is_that_of_a_current_header():
    """Beside what the consumers above read, this covers the numbers that only a GPU shows."""
    sizes = {
        "View": "DLTensor",
        "Versioned": "DLManagedTensorVersioned",
        "Legacy": "DLManagedTensor",
    }
    members = {
        "View": "data:data deviceType:device.device_type deviceOrdinal:device.device_id rank:ndim "
        "typeCode:dtype.code bits:dtype.bits lanes:dtype.lanes shape:shape strides:strides "
        "byteOffset:byte_offset",
        "Versioned": "majorVersion:version.major minorVersion:version.minor owner:manager_ctx "
        "deleter:deleter flags:flags view:dl_tensor",
        "Legacy": "view:dl_tensor owner:manager_ctx deleter:deleter",
    }
    claims = [
        "Versioned().majorVersion == DLPACK_MAJOR_VERSION",
        "kReadOnly == DLPACK_FLAG_BITMASK_READ_ONLY",
        "int(DeviceType::Host) == kDLCPU && int(DeviceType::Cuda) == kDLCUDA",
    ]
    for ours, theirs in sizes.items():
        claims.append(f"sizeof({ours}) == sizeof({theirs})")
        for member, twin in (pair.split(":") for pair in members[ours].split()):
            claims.append(f"offsetof({ours}, {member}) == offsetof({theirs}, {twin})")
            claims.append(f"sizeof({ours}().{member}) == sizeof({theirs}().{twin})")
    headers = [
        ROOT / "include" / "pipec" / "pipec.h",
        Path(torch.__file__).parent / "include" / "ATen" / "dlpack.h",
        ROOT / "lib" / "Runtime" / "C" / "DlpackLayout.h",
    ]
    source = "".join(f'#include "{header}"\n' for header in headers)
    source += "using namespace pipec::runtime::c::dlpack;\n"
    source += "".join(f"static_assert({claim});\n" for claim in claims)
    command = ["clang++-22", "-std=c++20", "-fsyntax-only", "-xc++", "-"]
    subprocess.run(command, input=source, text=True, check=True, timeout=120)
