"""How the standard library is found and installed, its namespace, and its errors."""

import re
import shutil
import subprocess

import harness
import pytest
from harness import BUILD, ROOT, TIMEOUT_SECONDS, Pipec, parameters

IMAGE = "fill([2, 2, 3], u8(100))"


def using_library(pipec, expression, items="", signature=""):
    """The expression stands on line 3, from column 3, and `x` is an image."""
    return pipec.write(
        f'import "std/vision.pipe"\npipeline main({signature}) {{ range(1).map(i => {{ '
        f"let x = {IMAGE}\n  {expression}\n}}) }}\n{items}"
    )


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The command of a tree that was installed and then moved, with an empty compile cache."""
    subprocess.run(
        ["cmake", "--install", BUILD, "--prefix", tmp_path / "first"],
        check=True,
        capture_output=True,
        timeout=TIMEOUT_SECONDS,
    )
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    monkeypatch.setattr(harness, "PIPEC", prefix / "bin" / "pipec")
    return Pipec(tmp_path, tmp_path / "cache"), prefix


def test_an_installed_tree_can_be_moved(installed):
    pipec, prefix = installed
    assert pipec.outputs(using_library(pipec, "invert(x)[0, 0, 0]")) == [155]
    libraries = subprocess.check_output(["ldd", harness.PIPEC], text=True)
    assert re.search(rf"libpipec_rt\S* => {re.escape(str(prefix))}/", libraries)
    assert (prefix / "include/pipec/Runtime/Loader.h").is_file()

    shutil.rmtree(prefix / "share")
    assert "the standard library is not installed" in pipec.error("check", "program.pipe", status=1)


def test_the_compile_cache_sees_the_library_and_what_shadows_it(installed):
    pipec, prefix = installed
    program = using_library(pipec, "invert(x)[0, 0, 0]")
    assert pipec.outputs(program) == [155]
    core = prefix / "share/pipec/std/core.pipe"
    core.write_text(core.read_text().replace("{ 255.0 }", "{ 250.0 }"))
    assert pipec.outputs(program) == [150]
    (pipec.folder / "std").mkdir()
    pipec.write("fn invert(x) { x + 1 }", "std/vision.pipe")
    assert pipec.outputs(program) == [101]


def test_a_new_release_of_the_library_keeps_programs_and_states(installed):
    pipec, prefix = installed
    program = pipec.write(f"""
        import "std/color.pipe"
        fn later(i) {{ invert({IMAGE})[0, 0, 0] + u8(i) }}
        pipeline main() {{ range(3).map(later) }}""")
    assert pipec.outputs(program, "--take", 1, "--save-state", "state") == [155]
    color = prefix / "share/pipec/std/color.pipe"
    rewritten = color.read_text().replace("fn invert(image) {", "fn invert(image) { let unused = 0")
    color.write_text(rewritten + "\nfn later(i) { 0 }\nconst main = 1\n")
    assert pipec.outputs(program, "--load-state", "state") == [156, 157]


def test_a_users_names_leave_the_library_alone(pipec):
    items = """
        fn invert(x) { x // 2 }     # public in the library
        fn _white(type) { 7.0 }     # private to it
        const _OPERATIONS = "none"
        fn where(a) { a + 1 }       # a built-in that it uses
        pipeline solarize_all() { range(1) }
        pipeline _check_image() { range(1) }"""
    calls = "(invert(x)[0, 0, 0], solarize(x, 50)[0, 0, 0], where(1), len(rand_augment(x)))"
    program = using_library(pipec, calls, items)
    assert pipec.outputs(program, "--pipeline", "main") == [[50, 155, 2, 2]]


@pytest.mark.parametrize("file", sorted(path.name for path in (ROOT / "std").glob("*.pipe")))
def test_each_file_can_be_imported_alone(pipec, file):
    program = pipec.write(f'import "std/{file}"\npipeline main() {{ range(1).map(i => _white) }}')
    assert "unknown name '_white'" in pipec.error("check", program, status=1)


def test_a_missing_import_lists_the_library(pipec):
    for path in ("std/colour.pipe", "vision.pipe"):
        error = pipec.error("check", pipec.write(f'import "{path}"'), status=1)
        assert f"program.pipe:1:8: error: cannot import '{path}'" in error
        assert "std/color.pipe, std/core.pipe" in error


def test_an_unknown_name_leads_to_its_import(pipec):
    error = pipec.error("check", pipec.main("range(1).map(rand_augment)"), status=1)
    assert 'write import "std/auto_augment.pipe"' in error
    error = pipec.error("check", using_library(pipec, "rand_agument(x)"), status=1)
    assert "did you mean 'rand_augment'" in error


def test_the_manual_has_every_public_function():
    manual = (ROOT / "docs/library.md").read_text()
    source = "".join(path.read_text() for path in (ROOT / "std").glob("*.pipe"))
    names = re.findall(r"^(?:fn|const) ([^_]\w*)", source, re.MULTILINE)
    assert len(names) > 50
    assert [name for name in names if f"`{name}(" not in manual] == []


BATCH = "stack([x, x])"
REFUSED_AT_ONCE = {
    "adjust_brightness(x, -0.5)": "'brightness_factor' must not be negative, but is -0.5",
    "adjust_hue(x, 0.6)": "'hue_factor' must be from -0.5 to 0.5, but is 0.6",
    "adjust_contrast(x[:, :, :2], 1)": "channels on its last axis, but has the shape [2, 2, 2]",
    "invert(i32(x))": "must have u8 or float pixels, but is i32[2, 2, 3]",
    'rand_augment("bytes")': "a tensor of height, width and channels",
    "rand_augment(x, magnitude = 31)": "'magnitude' must be from 0 to 30, but is 31",
    "rand_augment(x, fill = [1, 2])": "'fill' must be a number or one for each of 3 channels",
    "posterize(x, 9)": "'bits' must be from 0 to 8, but is 9",
    "solarize(f32(x), 128)": "'threshold' must be at most 1 for this image, but is 128",
    "color_jitter(x, hue = 0.7)": "'hue' must be at least -0.5, but reaches -0.7",
    "color_jitter(x, contrast = [2, 1])": "'contrast' must be [low, high], but is [2, 1]",
    "color_jitter(x, -1)": "'brightness' must not be negative, but is -1",
    "random_invert(x, p = 50)": "the probability 'p' must be from 0 to 1, but is 50",
    "gaussian_blur(x, 4)": "'kernel_size' must be odd and positive, but is 4",
    "gaussian_blur(x, [1, 1, 1], 1)": "'kernel_size' must be a number or a list of two",
    'rotate(x, 5, "bicubic")': 'must be "nearest" or "bilinear", but is "bicubic"',
    "affine(x, scale = 0)": "'scale' must be positive, but is 0",
    "random_erasing(fill([3, 8, 8], 0.0))": '[3, 8, 8] does not look like the layout "hwc"',
    "random_erasing(x, noise = true)": "'noise' needs an image of floats",
    "to_dtype(x, i32)": "to u8 or a float type, but not to i32",
    f"mixup({BATCH}, [0, 1])": "class numbers need 'num_classes'",
    f"mixup({BATCH}, [0, 1], 2, alpha = 0)": "'alpha' must be positive, but is 0",
    f"cutmix({BATCH}, one_hot([0, 1], 3), 2)": "'num_classes' is 2, but the labels have 3",
    "make_scene(x, mask = x[:1])": "the mask has the size [1, 2], but the image has [2, 2]",
    "make_scene(x, [1, 2, 3, 4])": "'boxes' must have the shape [n, 4], but has [4]",
    "center_crop_scene(make_scene(x), [3, 1])": "a crop of 3 x 1 does not fit in an image of 2 x 2",
}


@pytest.mark.parametrize("call", REFUSED_AT_ONCE)
def test_a_bad_constant_is_an_error_at_the_users_call(pipec, call):
    first, *notes = pipec.error("check", using_library(pipec, call), status=1).splitlines()
    assert first.startswith("program.pipe:3:3: error: ")
    assert REFUSED_AT_ONCE[call] in first
    assert any(re.search(r"std/\w+\.pipe:\d+:\d+: note", note) for note in notes)


REFUSED_AT_RUN_TIME = {
    "adjust_saturation(x, f)": "'saturation_factor' must not be negative, but is -0.25",
    "random_apply(x, invert, f)": "the probability 'p' must be from 0 to 1, but is -0.25",
    "rand_augment(x[:, :, :n])": "1 or 3 channels on its last axis, but has the shape [2, 2, 2]",
    "gaussian_blur(x, 2 * n + 1)": "a blur that reaches 2 pixels needs a side above that",
    "rotate(x, 5, fill = 150 * n)": "'fill' is out of range for u8",
    "normalize(x, 0, [1, f + 0.25, 1])": "'std' must not be 0",
    f"mixup({BATCH}, [0, n], 2)": "the label 2 is not one of 2 classes",
    f"mixup({BATCH}, arange(n + 1), 9)": "there are 2 images, but 3 labels",
}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("call", REFUSED_AT_RUN_TIME)
def test_a_bad_value_fails_at_the_users_call(pipec, call, level):
    program = using_library(pipec, call, signature="f: f32, n: i64")
    error = pipec.error("run", program, level, *parameters(f=-0.25, n=2), status=1)
    assert REFUSED_AT_RUN_TIME[call] in error
    assert "program.pipe:3:3" in error
    assert "std/" not in error


def test_a_fault_in_a_users_lambda_stays_there(pipec):
    error = pipec.error("check", using_library(pipec, "random_apply(x, y => y / 2)"), status=1)
    assert error.startswith("program.pipe:3:26: error: '/' takes floats")


def test_neither_an_artifact_nor_explain_names_the_librarys_files(pipec):
    program = using_library(pipec, "rotate(random_invert(x), f)", signature="f: f32")
    pipec("build", program, "-o", "out.so")
    assert b"std/" not in (pipec.folder / "out.so").read_bytes()
    explanation = pipec("explain", program).stdout
    assert "inlined rotate" in explanation
    assert "std/" not in explanation
    assert "inlined _" not in explanation


def test_a_cache_is_hoisted_above_the_librarys_draws(pipec, photos):
    def digest(cache):
        program = pipec.write(f"""
            import "std/vision.pipe"
            pipeline main(root: string) {{
              image_folder(root)
                .map(s => color_jitter(resize(autocontrast(decode_image(s.data)), [9, 9]), 0.4))
                {cache}
            }}""")
        return pipec.digest(program, *parameters(root=photos), "--epochs", 3)

    assert digest("") == digest(".cache()")
    assert "holds as many elements as fit" in pipec("explain", "program.pipe").stdout


def test_the_augmented_benchmark_gives_the_same_at_both_levels(pipec, photos):
    program = ROOT / "bench/pipelines/photos_augmented.pipe"
    call = [program, *parameters(root=photos, batch_size=4), "--epochs", 3]
    assert pipec.digest(*call, "-O0") == pipec.digest(*call, "--threads", 3)
