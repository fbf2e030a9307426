"""What the compiler and a trainer need from the machine, and the demo from end to end."""

import re
from pathlib import Path

import pytest
from harness import BUILD, ROOT, output_of
from pictures import save, scene


def demo(pipec, *arguments, status=0):
    script = ROOT / "tools" / "demo.sh"
    environment = {**pipec.environment, "PIPEC_BUILD_DIR": str(BUILD)}
    return output_of(
        script, "--no-build", *arguments, status=status, cwd=pipec.folder, env=environment
    )


@pytest.mark.parametrize("binary", ["lib/libpipec_rt.so", "bin/train-fashion-mnist"])
def test_the_runtime_loads_neither_llvm_nor_mlir(binary):
    libraries = output_of("ldd", BUILD / binary)
    assert "libtbb" in libraries
    assert not re.search("libLLVM|libMLIR", libraries)


@pytest.mark.parametrize("library", ["libpipec_rt.so", "libpipec_rt.a"])
def test_the_runtime_has_no_symbol_of_llvm_or_mlir(library):
    symbols = output_of("nm", "--demangle", BUILD / "lib" / library)
    assert "pipec::Loader::next" in symbols
    assert not re.search(r"\b(llvm|mlir)::", symbols)


def test_compiling_needs_no_other_program(pipec):
    pipec.environment = {"PATH": ""}
    pipec("build", pipec.main("range(3).map(x => bf16(x) / 2.0)"), "-o", "out.so")
    assert pipec.outputs("out.so") == [0, 0.5, 1]


@pytest.mark.skipif(
    not Path("/usr/share/datasets/fashion-mnist").is_dir(), reason="needs dataset-fashion-mnist"
)
def test_the_demo_learns_fashion_mnist(pipec):
    text = demo(pipec)
    assert re.search(r"fashion_mnist\.pipe:\d+:\d+: ", text)
    epochs = re.findall(r"loss ([\d.]+), test accuracy ([\d.]+)%, .*% waiting for data", text)
    assert float(epochs[-1][0]) < float(epochs[0][0])
    assert float(epochs[-1][1]) > 80


def test_the_demo_reads_a_folder_of_classes(pipec, photos, photo_files):
    text = demo(pipec, photos)
    assert "3 classes: ants bees cats" in text
    assert f"epoch 2: {len(photo_files)} photos" in text


def test_the_demo_reads_a_plain_folder(pipec):
    for name in ("a.JPG", "b.png", "trip/c.jpeg"):
        save(scene(40, 50), pipec.folder / "my photos" / name)
    text = demo(pipec, "my photos")
    assert "counts as one class" in text
    assert "epoch 2: 3 photos" in text


def test_the_demo_refuses_a_folder_without_photos(pipec):
    assert "'absent' is not a folder" in demo(pipec, "absent", status=1)
    assert "holds no JPEG or PNG" in demo(pipec, ".", status=1)


def test_the_example_for_evaluation_draws_nothing(pipec, photos):
    call = [ROOT / "examples" / "photos.pipe", "--pipeline", "evaluate", "-p", f"root={photos}"]
    assert pipec.digest(*call) == pipec.digest(*call, "--seed", 1, "-O0")
