"""`--disable-pass`: the pass does not run, and the output keeps its bits."""

import re

import pytest
from harness import ROOT
from small_workloads import MAKERS

# Each optional pass has something to do here.
BUSY = """
pipeline main() {
  range(300)
    .map(n => {n: n, unused: n * 3, pixels: tensor([16, 16, 3], (y, x, c) => u8(n + y * x + c))})
    .filter(row => row.n % 3 > 0)
    .map(row => {n: row.n + 1 - 1, image: sqrt(f32(random_flip(row.pixels))), unused: row.unused})
    .cache()
    .skip(5)
    .map(row => {n: row.n, image: row.image / 16.0})
    .batch(8)
}
pipeline crops(root: string) {
  image_folder(root).map(photo => f32(center_crop(decode_image(photo.data), [24, 24])) / 255.0)
    .batch(4)
    .to_device()
}
pipeline held(root: string) {
  image_folder(root).map(photo => random_crop(decode_image(photo.data), [8, 8])).cache()
}
pipeline shifted() {
  range(40)
    .map(n => tensor([9, 7, 3], (y, x, c) => u8(n + 5 * y + x + c)))
    .map(image => random_crop(pad(image, [[2, 0], [1, 3], [0, 1]], value = image[1, 1, 1]), [9, 7]))
}
pipeline unbatched() { range(9).map(n => n + 1).map(n => n * 2) }
"""


def optional_passes(pipec):
    message = pipec.error("check", "any.pipe", "--disable-pass", "?", status=2)
    return re.search("needs one of (.*), but got", message)[1].split(", ")


def disabling(*names):
    return [word for name in names for word in ("--disable-pass", name)]


@pytest.mark.parametrize("name", ["pipe-fuse", "pipe-inline", "pipe-assign-buffers", ""])
@pytest.mark.parametrize("command", ["build", "run", "explain"])
def test_only_an_optional_pass_can_be_named(pipec, command, name):
    message = pipec.error(command, pipec.main("range(2)"), *disabling(name), status=2)
    assert "--disable-pass needs one of pipe-simplify, " in message
    assert f"kernel-vectorize, but got '{name}'" in message


def test_the_manual_describes_each(pipec):
    manual = (ROOT / "docs" / "passes.md").read_text()
    assert [name for name in optional_passes(pipec) if f"\n| `{name}`" not in manual] == []


def test_each_changes_the_code_and_leaves_no_remark(pipec):
    def compiled(*options):
        return pipec("build", "program.pipe", "--emit=llvm", *options).stdout

    usual = pipec("explain", pipec.write(BUSY)).stdout
    code = compiled()
    assert "[pipe-fuse-maps]" in usual and "[kernel-vectorize]" in usual
    for name in optional_passes(pipec):
        assert compiled(*disabling(name)) != code, name
        assert f"[{name}]" not in pipec("explain", "program.pipe", *disabling(name)).stdout


def test_each_set_of_passes_has_one_entry_in_the_compile_cache(pipec):
    def entry(*names):
        return pipec("build", "program.pipe", "--to-cache", *disabling(*names)).stdout

    pipec.main("range(9).map(x => x + 1).batch(4)")
    a, b = "pipe-fuse-map-batch", "kernel-vectorize"
    assert len({entry(), entry(a), entry(b), entry(a, b)}) == 4
    assert entry(a, b) == entry(b, a, b)


def test_an_artifact_keeps_its_passes(pipec):
    pipec("build", pipec.main("range(2)"), "-o", "out.so")
    warning = pipec("run", "out.so", *disabling("pipe-simplify")).stderr
    assert "--disable-pass has no effect on an artifact" in warning


def assert_same_bits(pipec, *call):
    passes = optional_passes(pipec)
    expected = pipec.digest(*call, "--epochs", 2, "-O0")
    for names in ([], passes, *([name] for name in passes)):
        assert pipec.digest(*call, "--epochs", 2, *disabling(*names)) == expected, names


@pytest.mark.parametrize("name", MAKERS)
def test_a_workload_keeps_its_bits(pipec, workload, name):
    assert_same_bits(pipec, *workload(name).source, *workload(name).parameters)


def test_a_program_that_each_pass_rewrites_keeps_its_bits(pipec, photos):
    assert_same_bits(pipec, pipec.write(BUSY), "--pipeline", "main")
    assert_same_bits(pipec, "program.pipe", "--pipeline", "shifted")
    assert_same_bits(pipec, "program.pipe", "--pipeline", "crops", "-p", f"root={photos}")
