"""pip builds pipec from the repository and from an sdist."""

import shutil
import sys
import sysconfig
import tarfile
from pathlib import Path

import pytest
from installing import BUILD, LLVM, ROOT, Environment, attempt, mlir_packages, run

PIP_WHEEL = [sys.executable, "-m", "pip", "wheel", "--no-deps", "--no-build-isolation"]


@pytest.fixture(scope="module")
def sdist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sdist")
    run(sys.executable, "-m", "build", "--sdist", "--no-isolation", "--outdir", folder, ROOT)
    (path,) = folder.iterdir()
    return path


@pytest.fixture(scope="module")
def from_sdist(sdist, tmp_path_factory):
    """pip builds in a folder of its own, which is gone by the time the wheel is installed."""
    folder = tmp_path_factory.mktemp("from-sdist")
    run(*PIP_WHEEL, "--no-cache-dir", "--wheel-dir", folder, sdist)
    (wheel,) = folder.glob("*.whl")
    return Environment(folder / "env").install(wheel)


def test_install_from_the_repository(photos, expected, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("the sources are not a repository")
    environment = Environment(tmp_path / "env").install(f"git+{ROOT.as_uri()}")
    environment.assert_reads_photos(photos, expected, tmp_path)


def test_sdist_holds_no_build_output(sdist):
    with tarfile.open(sdist) as archive:
        entries = {Path(name).parts[1] for name in archive.getnames()}
    assert {"CMakeLists.txt", "lib", "python", "std"} <= entries
    assert not [entry for entry in entries if entry.startswith(("build", "dist"))]


def test_wheel_of_the_sdist(from_sdist, photos, expected, tmp_path):
    from_sdist.assert_reads_photos(photos, expected, tmp_path)


def test_wheel_needs_neither_mlir_nor_the_checkout(from_sdist, photos, expected, tmp_path):
    hidden = [*mlir_packages(), BUILD, ROOT]
    from_sdist.assert_reads_photos(photos, expected, tmp_path, hidden)


def test_hiding_mlir_stops_a_compiler_that_needs_it():
    if "libMLIR" not in run("ldd", BUILD / "bin/pipec"):
        pytest.skip("the build's compiler is linked statically too")
    result = attempt(BUILD / "bin/pipec", "--version", hidden=mlir_packages())
    assert "error while loading shared libraries" in result.stderr


@pytest.mark.parametrize(
    ("folders", "packages"),
    [
        (["/usr/include/webp"], ["libwebp-dev"]),
        ([sysconfig.get_path("include")], ["python3-dev"]),
        (["/usr/include/hwy", LLVM / "lib/cmake/mlir"], ["libhwy-dev", "libmlir-22-dev"]),
    ],
    ids=["library", "python", "several"],
)
def test_missing_packages_are_named(sdist, folders, packages, tmp_path):
    result = attempt(*PIP_WHEEL, sdist, cwd=tmp_path, hidden=map(Path, folders))
    assert result.returncode != 0
    lines = [line.strip() for line in result.stderr.splitlines()]
    assert f"sudo apt-get install {' '.join(packages)}" in lines, result.stderr


def test_missing_compiler_is_named(sdist, tmp_path):
    tools = tmp_path / "tools"
    tools.mkdir()
    for name in ("cmake", "ninja"):
        (tools / name).symlink_to(shutil.which(name))
    arguments = "-DCMAKE_FIND_USE_CMAKE_SYSTEM_PATH=OFF"
    result = attempt(*PIP_WHEEL, sdist, cwd=tmp_path, PATH=str(tools), CMAKE_ARGS=arguments)
    assert result.returncode != 0
    assert "sudo apt-get install g++" in result.stderr
