"""`--cpu`: every level of x86-64 gives the same bits, and needs no library of mathematics."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from arrays import kind_of
from numpy.testing import assert_array_equal
from small_workloads import MAKERS

# The last feature that each level brought, as Linux spells it.
LEVELS = {"x86-64": "sse2", "x86-64-v2": "sse4_2", "x86-64-v3": "avx2", "x86-64-v4": "avx512vl"}
FLAGS = set(Path("/proc/cpuinfo").read_text().split())
RUNNABLE = ["native", *(level for level, flag in LEVELS.items() if flag in FLAGS)]
LANES = 16

ARITHMETIC = "floor(x), ceil(x), round(x), x % y, x // y, x * y + z, sqrt(x), minimum(x, y)"
CASTS = "f16(x), bf16(x), f32(x), f64(x), i32(x), i64(x), u8(x)"
# This is x * y + z, rounded once.
FUSED = "matmul(reshape(stack([z, x], 1), [-1, 1, 2]), reshape(stack([one, y], 1), [-1, 2, 1]))"


def hard_operands(dtype):
    """Rows of x, y and z: special values, any bits, and sums that cancel, tie or underflow."""
    random = np.random.default_rng(0)
    limits, count = np.finfo(dtype), 8192
    special = [0, 0.5, 1, 1.5, 2.5, 1 + limits.eps, 1 / limits.eps - 0.5, np.inf, np.nan]
    special = np.array([*special, limits.max, limits.tiny, limits.smallest_subnormal], dtype)
    special = np.concatenate([special, -special])
    parts = [np.reshape(np.meshgrid(special, special, special), (3, -1))]
    parts.append(np.frombuffer(random.bytes(3 * count * limits.bits // 8), dtype).reshape(3, -1))

    def near(power, spread):
        """Numbers with few bits set, whose sums and products are often ties."""
        fraction = 1 + (2.0 ** -random.integers(1, limits.nmant + 1, (2, count))).sum(0)
        powers = power + random.integers(-spread, spread + 1, count)
        return np.ldexp(fraction * random.choice([-1, 1], count), powers).astype(dtype)

    with np.errstate(all="ignore"):
        for power in (0, (limits.minexp - limits.nmant // 2) // 2, limits.maxexp // 2):
            x, y = near(power, limits.nmant // 2), near(power, 3)
            parts += [[x, y, -x * y], [x, y, near(2 * power, 3 * limits.nmant)]]
    return np.concatenate(parts, axis=1)


def program_on(pipec, operands, expressions, cast=""):
    """Each output has the expressions of some rows of the operands."""
    records = operands.reshape(3, -1, LANES).transpose(1, 0, 2)
    (pipec.folder / "operands").write_bytes(records.tobytes())
    cast = cast or kind_of(operands)
    return pipec.main(
        f"""fixed_records("operands", {records[0].nbytes}).map(record => {{
          let all = {cast}(decode_raw(record, {kind_of(operands)}[3, {LANES}]))
          let (x, y, z, one) = (all[0], all[1], all[2], fill([{LANES}], {cast}(1)))
          ({expressions})
        }}).batch(512)"""
    )


def undefined_symbols(path):
    command = ["nm", "--undefined-only", "--format=just-symbols", path]
    return set(subprocess.check_output(command, text=True).split())


@pytest.mark.parametrize("kind", ["f16", "bf16", "f32", "f64"])
def test_every_level_gives_the_same_bits(pipec, kind):
    operands = hard_operands({"f16": np.float16, "f64": np.float64}.get(kind, np.float32))
    program = program_on(pipec, operands, f"{ARITHMETIC}, {CASTS}, {FUSED}", kind)
    expected = pipec.digest(program)
    for options in (["x86-64", "-O0"], *([level] for level in LEVELS)):
        pipec("build", program, "-o", "out.so", "--cpu", *options)
        assert undefined_symbols(pipec.folder / "out.so") <= {"memmove", "memset"}
        if LEVELS[options[0]] in FLAGS:
            assert pipec.digest("out.so") == expected, options


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_lowest_level_agrees_with_numpy(pipec, dtype):
    operands = hard_operands(dtype)[:, ::4]
    program = program_on(pipec, operands, "floor(x), ceil(x), round(x), x % y, f16(x)")
    batches = pipec.outputs(program, "--cpu", "x86-64")
    x, y, _ = operands
    with np.errstate(all="ignore"):
        expected = [np.floor(x), np.ceil(x), np.rint(x), x % y, x.astype(np.float16)]
    assert_array_equal(np.concatenate(batches, axis=1).reshape(5, -1), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_cast_to_bf16_picks_the_nearest_or_the_even(pipec, dtype):
    # Each finite bf16 that is positive, the tie above it, and that tie's two neighbours.
    codes = np.arange(0x7F80, dtype=np.uint32)
    below, above, ties = (
        ((codes << 16) + offset).view(np.float32).astype(dtype) for offset in (0, 0x10000, 0x8000)
    )
    x = np.concatenate([below, np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf)])
    expected = np.concatenate([below, below, np.where(codes % 2, above, below), above])
    batches = pipec.outputs(program_on(pipec, np.stack([x] * 3), "bf16(-x)"), "--cpu", "x86-64")
    assert_array_equal(np.concatenate(batches).ravel(), -expected)


def test_tiled_products_and_photos_are_the_same_at_every_level(pipec, photos):
    program = pipec.main(
        """image_folder(root).map(photo => {
          let image = f32(resize(decode_image(photo.data), [24, 40])) / 255.0
          let gray = matmul(image, [0.3, 0.6, 0.1])
          exp(-matmul(gray, transpose(gray, [1, 0]))) + random_uniform()
        }).batch(4)""",
        "root: string",
    )
    digests = {pipec.digest(program, "-p", f"root={photos}", "--cpu", level) for level in RUNNABLE}
    assert len(digests) == 1


@pytest.mark.parametrize("name", MAKERS)
def test_a_workload_is_the_same_at_every_level(pipec, workload, name):
    call = [*workload(name).source, *workload(name).parameters]
    assert len({pipec.digest(*call, "--cpu", level) for level in RUNNABLE}) == 1


@pytest.mark.parametrize("limit", ["JSIMD_FORCESSE2", "JSIMD_FORCENONE"])
def test_photos_are_the_same_with_less_of_libjpegs_vector_code(pipec, workload, limit):
    call = [*workload("photos").source, *workload("photos").parameters]
    expected = pipec.digest(*call)
    pipec.environment[limit] = "1"
    assert pipec.digest(*call) == expected


@pytest.mark.parametrize(
    ("level", "register"),
    [
        ("x86-64", "xmm"),
        ("x86-64-v2", "xmm"),
        ("x86-64-v3", "ymm"),
        ("x86-64-v4", "zmm"),
        ("native", "zmm" if "avx512bw" in FLAGS else "ymm" if "avx2" in FLAGS else "xmm"),
    ],
)
def test_a_kernel_computes_in_the_widest_registers_of_its_level(pipec, level, register):
    program = pipec.main("range(4).map(n => sqrt(tensor([1024], i => f32(n + i))))")
    pipec("build", program, "-o", "out.so", "--cpu", level)
    code = subprocess.check_output(["objdump", "-d", pipec.folder / "out.so"], text=True)
    assert set(re.findall(r"sqrtps .*%([xyz]mm)", code)) == {register}


def test_a_cpu_that_lacks_the_level_refuses_the_artifact(pipec):
    pipec("build", pipec.main("range(2)"), "--cpu", "x86-64-v4", "-o", "out.so")
    lacking = "avx512vl"
    if lacking in FLAGS:
        # No CPU has a feature of this name.
        artifact, lacking = pipec.folder / "out.so", "avx512zz"
        artifact.write_bytes(artifact.read_bytes().replace(b"avx512vl", lacking.encode()))
    message = pipec.error("run", "out.so", status=1)
    assert f"'{lacking}', which this CPU lacks" in message
    assert "--cpu" in message
