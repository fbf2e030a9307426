"""The generated kernels: ptxas takes them, and on the test driver they give the host's bits."""

import re
import subprocess
import sys

import pytest
from device_driver import DRIVER_FOLDER
from device_kernels import ARCHITECTURES, assemble, retarget
from differential.__main__ import main, random_device_program
from differential.program import source
from harness import PIPEC

PRELUDE = """
import "std/mixing.pipe"
const MEAN = [123.675, 116.28, 103.53]
const STD = [58.395, 57.12, 57.375]
fn pixels(shape) { u8(random_int(0, 256, shape)) }
fn normalize(image) { transpose((f32(image) - MEAN) / STD, [2, 0, 1]) }
"""
PARAMETERS = "h: i64 = 9, w: i64 = 20, gain: f32[3] = [0.5, 2.0, 3.0], table: f32[?] = [1.0, 4.0]"
# Seven samples in batches of three, so that the last is short.
STATIC = "range(7).map(i => (pixels([9, 20, 3]), i % 4)).batch(3)"
DYNAMIC = "range(7).map(i => (pixels([h, w, 3]), i % 4)).batch(3)"
SINGLE = "range(4).map(i => (pixels([h + 7 * i, w + i, 3]), i))"

MAPS = {
    "broadcast": "(f32(x) - MEAN) * gain / STD + sqrt(f32(x))",
    "halves": "(f16(x) / 7.0 + 1.0, bf16(x) * 0.3 - 2.0, i8(f16(x) * 1.5), f16(f64(x) / 3.0))",
    "bools": "(x > 100, where(x > 7, x, 255 - x))",
    "rearranged": """(transpose(x, [0, 3, 1, 2]), x[:, 1:, ::-1], concat([x, x[:, :, 1:]], 2),
                      pad(x, [[0, 0], [1, 2], [3, 1], [0, 0]], 9))""",
    "gathers": "(table[x % 2], MEAN[y % 3], (arange(256) * y[0])[x], x[y % len(x)])",
    "reductions": """(sum(x), max(f32(x) * 0.1), min(x, 1), mean(f32(x)), argmax(x), any(x == 3),
                      sum(f32(x), [1, 2]), max(x, [1, 2]), mean(x, [1, 2, 3]), cumsum(y))""",
    "standardised": "(f32(x) - mean(f32(x))) / f32(max(x))",
    "histogram": """{ var counts = fill([256], 0)
                      for i in 0..shape(x)[1] { counts[x[0, i, 0, 0]] = counts[x[0, i, 0, 0]] + 1 }
                      counts }""",
    "conditionals": """{ var z = f32(x)
                         while max(z) > 20.0 { z = z * 0.5 }
                         (if y[0] > 1 { z } else { -z },
                          if len(x) > 1 { MEAN } else { z[0, 0, 0] }) }""",
    "draws": "(f32(x) + random_normal(shape(x)), random_permutation(len(x)), y + epoch())",
    "elementary": "(exp(f32(x) / 50.0), tanh(f64(x)), (f32(x) * 1e6) % 0.37, f32(x) // -3.5)",
    "matmul": "matmul(f32(x[:, :, :, 0]), transpose(f32(x[:, :, :, 1]) / 3.0, [0, 2, 1]))",
    "mixup": "mixup(x, y, num_classes = 4)",
    "cutmix": "cutmix(x, y, num_classes = 4)",
}
RESIZES = """(resize(x, [13, 11]), resize(x, [5, 41], method = "bicubic"), resize(x, [h, w]),
              resize(f32(x), [13, 11]), resize(f64(x), [4, 30], method = "bicubic"),
              random_resized_crop(x, [8, 8]), resize(x, [6, 7], method = "nearest"))"""
PHOTO = "range(5).map(i => pixels([224, 224, 3])).cache().map(x => {}).batch(2).to_device()"


def write(pipec, *pipelines):
    texts = (f"pipeline p{n}({PARAMETERS}) {{\n{text}\n}}\n" for n, text in enumerate(pipelines))
    return pipec.write(PRELUDE + "".join(texts))


def on_device(batches, body):
    return f"{batches}.to_device().map((x, y) => {body})"


def build(gpu, program, level="-O2"):
    """An artifact, whose launches the test driver can then run."""
    gpu("build", program, level, "-o", "program.so")
    gpu.use_kernels(retarget(gpu, program, level))
    return "./program.so"


def compare(gpu, no_gpu, artifact, *options):
    assert no_gpu.digest(artifact, *options) == gpu.digest(artifact, *options)
    assert gpu.calls("cuLaunchKernel") > 0


def entry(ptx, kind):
    (text,) = (text for text in ptx.split(".entry ") if text.startswith(kind))
    return text


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("name", MAPS)
def test_a_map_gives_the_bits_of_the_host(gpu, no_gpu, name, level):
    program = write(gpu, on_device(STATIC, MAPS[name]), on_device(DYNAMIC, MAPS[name]))
    artifact = build(gpu, program, level)
    compare(gpu, no_gpu, artifact, "--pipeline", "p0")
    for height, width in ((9, 20), (5, 7), (40, 48)):
        compare(gpu, no_gpu, artifact, "--pipeline", "p1", "-p", f"h={height}", "-p", f"w={width}")


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_resize_gives_the_bits_of_the_host(gpu, no_gpu, level):
    artifact = build(gpu, write(gpu, on_device(SINGLE, RESIZES)), level)
    for height, width in ((9, 20), (1, 1), (150, 97)):
        compare(gpu, no_gpu, artifact, "-p", f"h={height}", "-p", f"w={width}")


@pytest.mark.parametrize("body", [*MAPS.values(), RESIZES], ids=[*MAPS, "resizes"])
def test_ptxas_accepts_a_map_that_rounds_as_the_host_does(pipec, body):
    program = write(pipec, on_device(SINGLE if body == RESIZES else DYNAMIC, body))
    for level in ("-O0", "-O2"):
        ptx = pipec("build", program, "--emit=ptx", level).stdout
        assert ".target sm_75" in ptx
        assert not re.search(r"\.(approx|full|ftz)\b|\b(add|sub|mul)\.f\d\d|\.extern", ptx)
        assert ("fma.rn.f32" in ptx) <= ("matmul" in body or "exp" in body or "random" in body)
        for architecture in ARCHITECTURES:
            assemble(pipec, ptx, architecture)


def test_the_photo_kernel_moves_whole_words_and_spills_nothing(pipec):
    program = write(pipec, PHOTO.format("normalize(random_flip(x))"))
    ptx = pipec("build", program, "--emit=ptx").stdout
    tiled = entry(ptx, "tiled")
    assert re.findall(r"\bst\.\S+", tiled) == ["st.global.v4.b32"] * 3
    # The one narrow load is the flip's.
    loads = re.findall(r"\bld\.global\S+", tiled)
    assert loads[0] == "ld.global.b8"
    assert set(loads[1:]) == {"ld.global.b32"}
    assert len(loads) <= 7
    assert not re.search(r"\b(div|rem|mul\.lo|mul\.hi)\.[su]64", tiled)
    for architecture in ARCHITECTURES:
        report = assemble(pipec, ptx, architecture)
        assert set(re.findall(r"(\d+) bytes (?:spill|stack)", report)) == {"0"}


@pytest.mark.parametrize(
    ("pipeline", "launches"),
    [
        (PHOTO.format("normalize(random_flip(x))"), 1),
        (PHOTO.format("f16(normalize(random_flip(x)))"), 1),
        (on_device(STATIC, MAPS["mixup"]), 7),
        (on_device(STATIC, MAPS["cutmix"]), 5),
        (on_device(STATIC, MAPS["standardised"]), 6),
    ],
    ids=["photo", "half-photo", "mixup", "cutmix", "standardised"],
)
def test_a_batch_takes_few_launches_and_no_wait(gpu, no_gpu, pipeline, launches):
    program = write(gpu, pipeline)
    compare(gpu, no_gpu, build(gpu, program))
    assert gpu.calls("cuLaunchKernel") <= 3 * launches
    lowered = gpu("build", program, "--emit=opt").stdout
    opt = [PIPEC.with_name("pipe-opt"), "--pipe-lower"]
    text = subprocess.run(opt, input=lowered, capture_output=True, text=True, check=True).stdout
    assert "launch(" in text
    assert "device_read" not in text


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize(
    "body",
    [
        "x[(y + 1) * (y // 3) * 1000000]",
        "table[i64(x) * (y[0] // 3)]",
        # With no look at the flag, the second kernel would loop on what the first left unwritten.
        """{ let steps = 1 + 1 // (3 - y)
             tensor([len(y), 100], (n, k) => { var left = 500
                                               while left != 0 { left = left - steps[n] }
                                               left }) }""",
        # The same across two maps, which -O0 does not fuse.
        """(x, 1 + 1 // (3 - y))).map((x, steps) =>
             tensor([len(steps), 100], (n, k) => { var left = 500
                                                   while left != 0 { left = left - steps[n] }
                                                   left })""",
        "fill([6 // (3 - y[0])], 1)",
        # The launcher gets to its own check before the GPU has failed the earlier one.
        "(100 // (y[0] + 1 - 3 * (len(y) % 3) - y * 0), 5 // (len(y) - 1))",
    ],
    ids=["gather", "table", "loop", "two-maps", "extent", "two"],
)
def test_a_failure_is_reported_as_on_the_host(gpu, no_gpu, body, level):
    artifact = build(gpu, write(gpu, on_device(STATIC, body)), level)
    expected, got = (each("run", artifact, "--print", status=1) for each in (no_gpu, gpu))
    assert got.stdout == expected.stdout != ""
    assert got.stderr.partition("error: ")[2] == expected.stderr.partition("error: ")[2]


@pytest.mark.parametrize("seed", range(3))
def test_a_random_program_gives_the_bits_of_the_host(gpu, seed):
    options = [f"--pipec={PIPEC}", f"--driver={DRIVER_FOLDER}", f"--out={gpu.folder}"]
    status = main([*options, f"--seed={seed}", "--count=1", "--attempts=0"])
    assert status == 0, "\n".join(path.read_text() for path in gpu.folder.glob("*.pipe"))
    ptx = gpu("build", gpu.write(source(random_device_program(seed))), "--emit=ptx").stdout
    for architecture in ARCHITECTURES:
        assemble(gpu, ptx, architecture)


def test_a_misaligned_access_is_caught(pipec):
    library = retarget(pipec, write(pipec, on_device(STATIC, "f32(x)")))
    script = """if True:
        import ctypes, sys
        memory = ctypes.create_string_buffer(1 << 16)
        start = (ctypes.addressof(memory) + 255) // 256 * 256 + int(sys.argv[2])
        parameters = (ctypes.c_int64 * 8)(*[start] * 8)
        one = ctypes.c_int64(1)
        sys.exit(ctypes.CDLL(sys.argv[1]).pipec_test_launch(b"tiled0", one, one, parameters))"""

    def launch(offset):
        command = [sys.executable, "-c", script, library, str(offset)]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert launch(0).returncode == 0
    assert "misaligned access" in launch(4).stderr


@pytest.mark.parametrize(
    ("pipeline", "culprit", "what"),
    [
        ('files("*").to_device().map(s => decode_image(s.data))', "decode_image", "'decode_image'"),
        ("range(3).to_device().map(i => outside(i))", "outside(i", "an extern"),
        ('range(3).batch(2).to_device().map(i => ["a", "b", "c"][i])', "", "a loop over strings"),
    ],
)
def test_what_only_the_host_can_do_is_refused(pipec, pipeline, culprit, what):
    program = pipec.write(f"extern fn outside(i: i64) -> i64\npipeline main() {{\n{pipeline}\n}}")
    error = pipec.error("build", program, "-o", "program.so", status=1)
    assert f"error: {what} cannot run on the GPU; move it to a map before 'to_device'" in error
    assert f"program.pipe:3:{pipeline.index(culprit) + 1 if culprit else ''}" in error
