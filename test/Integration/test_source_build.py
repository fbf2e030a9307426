"""Configuring pipec itself on other machines, and the packages that its build makes."""

import re
import shutil
import tarfile

import pytest
from harness import BUILD, ROOT
from projects import call

needs_debian = pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs dpkg-dev")


def configure(folder, *options, status=0):
    options = ["-G", "Ninja", "-DPIPEC_BUILD_TESTS=OFF", *options]
    return call("cmake", "-S", ROOT, "-B", folder, *options, status=status)


def test_all_that_is_missing_is_named_with_its_command(tmp_path):
    bare = [f"-DCMAKE_FIND_ROOT_PATH={tmp_path}"]
    bare += [
        f"-DCMAKE_FIND_ROOT_PATH_MODE_{kind}=ONLY" for kind in ("INCLUDE", "LIBRARY", "PACKAGE")
    ]
    text = configure(tmp_path / "build", *bare, status=1)
    assert text.count("CMake Error") == 1
    assert re.search("not found: oneTBB, .*libspng, .*MLIR 22", text)
    assert "-DPIPEC_FETCH_MISSING=ON" in text

    # The commands name what the two ways of setting up install.
    debian = re.search("apt-get install (.*?) With conda:", text)[1].split()
    conda = re.search("conda install -c conda-forge (.*?) With conda or", text)[1].split()
    assert {"libtbb-dev", "libspng-dev", "libmlir-22-dev"} <= set(debian)
    assert set(debian) <= set(re.split(r"[\s()]", (ROOT / "tools" / "setup.sh").read_text()))
    assert {"tbb-devel", "mlir=22"} <= set(conda)
    assert set(conda) <= set((ROOT / "environment.yml").read_text().split())


def test_only_what_is_missing_is_named(tmp_path):
    text = configure(tmp_path, "-DCMAKE_DISABLE_FIND_PACKAGE_TBB=ON", status=1)
    assert "not found: oneTBB On Debian 12: sudo apt-get install libtbb-dev With conda" in text
    assert "FETCH" not in text


def test_the_runtime_alone_does_not_look_for_llvm(tmp_path):
    configure(tmp_path, "-DPIPEC_BUILD_COMPILER=OFF")
    rules = (tmp_path / "build.ninja").read_text()
    assert "libpipec_rt.so" in rules
    assert not re.search("llvm-22|libLLVM|libMLIR", rules)
    assert not re.search("^(MLIR|LLVM|LLD)_DIR", (tmp_path / "CMakeCache.txt").read_text(), re.M)


def pack(generator, folder):
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-G", generator, "-B", folder)


def test_the_archives_unpack_into_one_working_tree(pipec, tmp_path):
    pack("TGZ", tmp_path / "packages")
    archives = list(tmp_path.glob("packages/*.tar.gz"))
    assert len(archives) == 3
    for archive in archives:
        with tarfile.open(archive) as members:
            members.extractall(tmp_path / "opt")
    [prefix] = (tmp_path / "opt").iterdir()
    assert (prefix / "lib/cmake/pipec/pipecConfig.cmake").exists()
    program = tmp_path / pipec.write('import "std/vision.pipe"\npipeline main() { range(2) }')
    assert call(prefix / "bin/pipec", "check", program) == "main() -> i64"


@needs_debian
def test_the_debian_packages_fill_usr_and_only_the_compiler_needs_llvm(tmp_path):
    pack("DEB", tmp_path)
    for path in tmp_path.glob("*.deb"):
        call("dpkg-deb", "--extract", path, tmp_path / "root")
    assert call(tmp_path / "root/usr/bin/pipec", "--version").startswith("pipec ")
    assert (tmp_path / "root/usr/include/pipec/pipec.h").exists()
    needs = {
        call("dpkg-deb", "--field", path, "Package"): call("dpkg-deb", "--field", path, "Depends")
        for path in tmp_path.glob("*.deb")
    }
    assert needs.keys() == {"libpipec0", "libpipec-dev", "pipec"}
    assert "libtbb12" in needs["libpipec0"]
    assert not re.search("llvm|mlir", needs["libpipec0"] + needs["libpipec-dev"])
    assert "libpipec0 (= " in needs["libpipec-dev"]
    assert "libpipec0 (= " in needs["pipec"]
    assert ("libmlir" in needs["pipec"]) == ("libMLIR" in call("ldd", BUILD / "bin" / "pipec"))
