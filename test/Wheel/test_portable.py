"""The wheel of tools/wheel.sh, which needs no system package."""

import importlib.util
import json
import re
import shutil
import signal
import subprocess
import sysconfig
from pathlib import Path

import pytest
from installing import (
    BATCH_SIZE,
    BUILD,
    ROOT,
    SYSTEM_LIBRARIES,
    Environment,
    attempt,
    mlir_packages,
    run,
    variables,
)

# What the manylinux standard lets a wheel expect, as far as pipec uses it.
EVERYWHERE = {"libc.so.6", "libgcc_s.so.1", "libm.so.6", "libstdc++.so.6", "libz.so.1"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return Path(run(ROOT / "tools/wheel.sh", tmp_path_factory.mktemp("dist")).strip())


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    return Environment(tmp_path_factory.mktemp("portable")).install(wheel)


@pytest.fixture(scope="module")
def binaries(installed):
    package = installed.package
    return [package / "bin/pipec", *package.glob("_native*.so"), *package.glob("lib/*")]


def bundled_names(installed):
    """As libfmt, for libfmt-1a2b3c4d.so.9.1.0."""
    folder = installed.site_packages / "pipec.libs"
    return {re.sub(r"-[0-9a-f]{8}\.so.*", "", path.name) for path in folder.iterdir()}


def test_reads_photos(installed, photos, expected, tmp_path):
    installed.assert_reads_photos(photos, expected, tmp_path)


def test_needs_no_system_package_and_no_checkout(installed, photos, expected, tmp_path):
    originals = [
        path for name in bundled_names(installed) for path in SYSTEM_LIBRARIES.glob(f"{name}.so*")
    ]
    assert len(originals) >= 10
    hidden = [*mlir_packages(), *originals, BUILD, ROOT]
    installed.assert_reads_photos(photos, expected, tmp_path, hidden)


def test_loads_only_its_own_libraries(installed, binaries):
    for binary in binaries:
        libraries = re.findall(r"(\S+) => (\S+)", run("ldd", binary))
        outside = {
            name for name, path in libraries if not Path(path).is_relative_to(installed.folder)
        }
        assert "libc.so.6" in outside
        assert outside <= EVERYWHERE, binary


def test_binaries_are_stripped_and_keep_the_interpreters_rpath(binaries):
    assert [path.name for path in binaries[2:]] == ["libpipec_rt.so.0"]
    for binary in binaries:
        described = run("readelf", "--dynamic", "--sections", binary)
        assert "(RPATH)" in described
        assert "(RUNPATH)" not in described
        assert ".symtab" not in described


def test_installs_on_glibc_2_35(wheel):
    assert min(map(int, re.findall(r"manylinux_2_(\d+)_x86_64", wheel.name))) <= 35


def test_holds_the_licences(installed):
    (folder,) = installed.site_packages.glob("pipec-*.dist-info/licenses")
    names = [path.name for path in folder.iterdir()]
    for library in bundled_names(installed) | {"llvm", "libmlir", "liblld", "nanobind"}:
        assert any(name.startswith(library) for name in names), library
    assert "Apache License" in (folder / "common-licenses/Apache-2.0").read_text()


def test_holds_types_and_the_standard_library(installed):
    assert (installed.package / "py.typed").exists()
    assert (installed.package / "_native.pyi").exists()
    for source in (ROOT / "std").iterdir():
        copy = installed.package / "share/pipec/std" / source.name
        assert copy.read_bytes() == source.read_bytes()


def test_headers_compile(installed, tmp_path):
    source = tmp_path / "both.cpp"
    source.write_text("#include <pipec/Runtime.h>\n#include <pipec/pipec.h>\n")
    run("c++", "-std=c++20", "-fsyntax-only", f"-I{installed.package / 'include'}", source)


def test_has_one_version(installed):
    versions = "import importlib.metadata as m, pipec; print(m.version('pipec'), pipec.__version__)"
    declared, native = run(installed.python, "-c", versions).split()
    assert native == declared
    assert run(installed.command, "--version") == f"pipec {declared}\n"
    assert run(installed.python, "-m", "pipec", "--version") == f"pipec {declared}\n"


def test_command_keeps_its_exit_status(installed):
    result = attempt(installed.command, "compile")
    assert result.returncode == 2
    assert "'compile' is not a command" in result.stderr


def test_command_receives_signals_itself(installed, tmp_path):
    (tmp_path / "count.pipe").write_text("pipeline count() { range(100000000) }\n")
    process = subprocess.Popen(
        [installed.command, "run", "count.pipe", "--print"],
        cwd=tmp_path,
        env=variables(PIPEC_CACHE_DIR=str(tmp_path)),
        stdout=subprocess.PIPE,
    )
    assert process.stdout.readline() == b"0\n"
    process.terminate()
    process.communicate(timeout=60)
    assert process.returncode == 128 + signal.SIGTERM


BESIDE_FRAMEWORKS = f"""
import hashlib, importlib, json, sys

photos, *order = sys.argv[1:]
for name in order:
    importlib.import_module(name)
import jax, numpy as np, pipec, tensorflow as tf, torch

# Each of these runs the framework's own LLVM, protobuf or JPEG library.
assert jax.jit(lambda x: x + 1)(1) == 2
assert tf.io.decode_jpeg(tf.io.encode_jpeg(tf.zeros([8, 8, 3], tf.uint8))).shape == (8, 8, 3)
assert torch.ones(4, 4).mm(torch.ones(4, 4)).sum() == 64

params = {{"root": photos, "batch_size": {BATCH_SIZE}}}
hashes = []
for output, kind in [("torch", torch.Tensor), ("jax", jax.Array), ("numpy", np.ndarray)]:
    loader = pipec.load("photos.pipe", pipeline="train", params=params, seed=7, output=output)
    images = [batch["image"] for batch in loader]
    assert all(isinstance(image, kind) for image in images)
    hashes.append(hashlib.sha256(b"".join(np.asarray(i).tobytes() for i in images)).hexdigest())
print(json.dumps([pipec.__file__, hashes]))
"""


@pytest.fixture(scope="module")
def beside_frameworks(wheel, tmp_path_factory):
    if not all(map(importlib.util.find_spec, ["torch", "jax", "tensorflow"])):
        pytest.skip("the frameworks are missing. Run: tools/setup.sh --trainers")
    environment = Environment(tmp_path_factory.mktemp("frameworks")).install("--no-deps", wheel)
    (environment.site_packages / "frameworks.pth").write_text(sysconfig.get_path("purelib"))
    return environment


@pytest.mark.parametrize("order", ["pipec torch jax tensorflow", "tensorflow jax torch pipec"])
def test_shares_a_process_with_the_frameworks(beside_frameworks, order, photos, expected, tmp_path):
    shutil.copy(ROOT / "examples/photos.pipe", tmp_path)
    call = [beside_frameworks.python, "-c", BESIDE_FRAMEWORKS, photos, *order.split()]
    printed = run(*call, cwd=tmp_path, PIPEC_CACHE_DIR=str(tmp_path), JAX_PLATFORMS="cpu")
    package, hashes = json.loads(printed)
    assert Path(package).parent == beside_frameworks.package
    assert hashes == [expected["pixels"]] * 3
