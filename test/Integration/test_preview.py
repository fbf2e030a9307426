"""`pipec preview`: the sheet has the pixels of the samples, and the table their values."""

import numpy as np
import pytest
from harness import ROOT, parameters
from pictures import assert_resized_like_pillow, load, resized, scene
from PIL import Image

PAPER, INK = (32, 33, 36), (232, 234, 237)
SIDE = 96
IMAGENET = "(f32(x) - [123.675, 116.28, 103.53]) / [58.395, 57.12, 57.375]"


def images(count=3, height=SIDE, width=SIDE):
    return np.stack([np.asarray(scene(height, width, seed)) for seed in range(count)])


def reading(pipec, array, rest=""):
    """A program whose elements are the slices of the array."""
    np.save(pipec.folder / "x.npy", array)
    kind = f"{array.dtype.kind}{8 * array.dtype.itemsize}"
    return pipec.main(f'npy("x.npy", {kind}{list(array.shape[1:])}){rest}')


def runs(flags):
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
    return [slice(*pair) for pair in edges.reshape(-1, 2)]


class Sheet:
    def __init__(self, pipec, *arguments):
        result = pipec("preview", *arguments, "-o", "sheet.png")
        self.table, self.messages = result.stdout, result.stderr
        self.pixels = load(pipec.folder / "sheet.png")
        # A picture is a solid block of what is not paper. Letters have no block of 3 by 3.
        used = (self.pixels != PAPER).any(axis=2)
        solid = np.lib.stride_tricks.sliding_window_view(used, (3, 3)).all(axis=(2, 3))
        self.boxes = []
        for band in runs(solid.any(axis=1)):
            for columns in runs(solid[band].any(axis=0)):
                [rows] = runs(solid[band, columns].any(axis=1))
                top, left = band.start + rows.start, columns.start
                self.boxes.append(np.s_[top : band.start + rows.stop + 2, left : columns.stop + 2])
        self.pictures = [self.pixels[box] for box in self.boxes]

    def caption(self, index):
        """The dots of its first line."""
        rows, columns = self.boxes[index]
        return (self.pixels[rows.stop + 4 : rows.stop + 13, columns] == INK).all(axis=2)

    def assert_shows(self, expected, tolerance=0):
        assert len(self.pictures) == len(expected)
        for picture, wanted in zip(self.pictures, expected, strict=True):
            assert picture.shape[:2] == wanted.shape[:2]
            assert np.abs(picture - np.atleast_3d(wanted).astype(float)).max() <= tolerance


def rows_of(table):
    """The cells of each sample, without its number."""
    return [line.split(maxsplit=1)[1].strip() for line in table.splitlines()[2:]]


@pytest.mark.parametrize(
    ("rest", "legend", "tolerance"),
    [
        ("", "value: u8[96, 96, 3], HWC, from 0 to 255", 0),
        (".batch(2)", "u8[96, 96, 3], HWC", 0),
        (".ragged_batch(2).to_device()", "HWC", 0),
        (".map(x => transpose(x, [2, 0, 1])).batch(2)", "u8[3, 96, 96], CHW", 0),
        (".window(3)", "u8[3, 96, 96, 3], HWC", 0),
        (".map(x => i32(x))", "from 0 to 255", 0),
        (".map(x => u16(x) * 257)", "from 0 to 65535", 0),
        (".map(x => f32(x))", "from 0 to 255", 0),
        (".map(x => f64(x) / 255.0)", "from 0 to 1", 0),
        (".map(x => f16(f32(x) / 127.5 - 1.0))", "from -1 to 1", 0),
        (f".map(x => transpose({IMAGENET}, [2, 0, 1])).batch(2)", "CHW, with ImageNet's", 0),
        (f".map(x => bf16({IMAGENET}))", "bf16[96, 96, 3], HWC, with ImageNet's", 1),
        (".map(x => (f32(x) - 100.0) / 20.0)", "from -5 to 7.75", 0),
    ],
)
def test_each_form_of_an_image_gives_its_pixels(pipec, rest, legend, tolerance):
    sheet = Sheet(pipec, reading(pipec, images(), rest))
    sheet.assert_shows(images(), tolerance)
    assert legend in sheet.messages


def test_a_dull_image_is_known_by_its_values_and_not_by_their_range(pipec):
    dull = images() // 8 + 125
    Sheet(pipec, reading(pipec, dull, f".map(x => {IMAGENET})")).assert_shows(dull)


@pytest.mark.parametrize(
    "options",
    [["--mean", "0.2,0.4,0.6", "--std", "0.1"], ["--mean", "[51, 102, 153]", "--std", "25.5"]],
)
def test_a_given_mean_and_deviation_are_undone(pipec, options):
    program = reading(pipec, images(), ".map(x => (f32(x) / 255.0 - [0.2, 0.4, 0.6]) / 0.1)")
    Sheet(pipec, program, *options).assert_shows(images())


@pytest.mark.parametrize("shape", [(28, 28), (28, 28, 1), (1, 28, 28)])
def test_small_gray_images_grow_by_a_whole_factor(pipec, shape):
    gray = images(3, 28, 28)[..., 0]
    sheet = Sheet(pipec, reading(pipec, gray.reshape(3, *shape), ".batch(2)"))
    sheet.assert_shows(gray.repeat(4, axis=1).repeat(4, axis=2))


def test_large_images_shrink(pipec):
    large = images(1, 300, 600)
    program = reading(pipec, large)
    assert_resized_like_pillow(Sheet(pipec, program).pictures[0], resized(large[0], 128, 256))
    Sheet(pipec, program, "--side", 600).assert_shows(large)


def test_photos_of_many_sizes_with_their_classes(pipec, photos, photo_files):
    program = pipec.main(
        "image_folder(root).map(s => {image: decode_image(s.data), label: s.label})", "root: string"
    )
    sheet = Sheet(pipec, program, *parameters(root=photos))
    expected = [load(path) for path in photo_files]
    sheet.assert_shows(expected)
    for row, path, image in zip(rows_of(sheet.table), photo_files, expected, strict=True):
        assert row.startswith(f"{list(image.shape)} {image.min()} to {image.max()}")
        assert row.endswith(f"{'abc'.index(path.parent.name[0])} {path.parent.name}")


def test_the_example_shows_what_a_run_yields(pipec, photos):
    call = [ROOT / "examples/photos.pipe", "--pipeline", "train", "--seed", 5]
    call += parameters(root=photos, batch_size=2)
    [batch] = pipec.outputs(*call, "--take", 1)
    unit = np.moveaxis(batch["image"], 1, -1) * [0.229, 0.224, 0.225] + [0.485, 0.456, 0.406]
    Sheet(pipec, *call, "--take", 1).assert_shows(np.rint(255 * unit))


def test_a_caption_spells_the_label(pipec):
    for name in ("Hé", "T"):
        (pipec.folder / "data" / name).mkdir(parents=True)
        scene(SIDE, SIDE).save(pipec.folder / "data" / name / "a.png")
    sheet = Sheet(
        pipec, pipec.main('image_folder("data").map(s => (decode_image(s.data), s.label))')
    )
    assert ["".join(" #"[dot] for dot in row.tolist()).rstrip() for row in sheet.caption(0)] == [
        " ###        #   #",
        "#   #       #   #",
        "#  ##       #   #  ###",
        "# # #       ##### #   #",
        "##  #       #   # #####",
        "#   #       #   # #",
        " ###        #   #  ####",
        "",
        "",
    ]
    assert sheet.caption(1)[:7, 14].all()


@pytest.mark.parametrize(
    ("label", "shown"),
    [
        ("f32(one_hot(s.label + 1, 3))", "bees"),
        ("f16([0.3, 0.0, 0.7])", "0.70 cats + 0.30 ants"),
        ("[0.05, 0.9, 0.05]", "0.90 bees"),
        ("[1.0, 0.0, 0.0, 1.0]", "ants + class 3"),
        ("[1, 0]", "[1, 0]"),
        ("[0.5, 7.0]", "[0.5, 7]"),
        ("s.label - 1", "-1"),
    ],
)
def test_labels_that_are_vectors(pipec, photos, label, shown):
    program = pipec.main(f"image_folder(root).map(s => {{label: {label}}})", "root: string")
    assert rows_of(pipec("preview", program, *parameters(root=photos)).stdout)[0] == shown


def test_several_fields_stand_side_by_side(pipec):
    program = reading(pipec, images(2), ".map(x => {a: x, n: 7, b: f32(flip(x)) / 255.0}).batch(2)")
    first, second = images(2)
    Sheet(pipec, program).assert_shows([first, first[:, ::-1], second, second[:, ::-1]])
    Sheet(pipec, program, "--image", "b").assert_shows([first[:, ::-1], second[:, ::-1]])


def test_a_mask_is_coloured_and_boxes_are_outlined(pipec):
    scene = (
        "{image: x, boxes: [[10.0, 20.0, 50.0, 40.0]], mask: tensor([96, 96], (y, x) => y // 32)}"
    )
    image, mask = Sheet(pipec, reading(pipec, images(1), f".map(x => {scene})")).pictures
    outline = np.zeros((SIDE, SIDE), bool)
    outline[20:40, 10:50] = True
    outline[22:38, 12:48] = False
    assert np.array_equal(image[~outline], images(1)[0][~outline])
    assert len(np.unique(image[outline], axis=0)) == 1
    bands = mask[::32, 0].astype(int)
    assert (mask == bands.repeat(32, axis=0)[:, None]).all()
    assert min(np.abs(bands - np.roll(bands, 1, axis=0)).max(axis=1)) > 100


def test_what_is_transparent_shows_a_chessboard(pipec):
    alpha = np.full((1, SIDE, SIDE, 1), 255, np.uint8)
    alpha[:, 48:] = 0
    [picture] = Sheet(pipec, reading(pipec, np.concatenate([images(1), alpha], 3))).pictures
    assert np.array_equal(picture[:48], images(1)[0, :48])
    assert np.unique(picture[48:]).tolist() == [153, 204]


def test_what_is_not_finite_is_marked_and_spoils_nothing_else(pipec):
    numbers, expected = images(1) / 255, images(1)
    numbers[0, 5, 6, 1], numbers[0, 7, 8, 2] = np.nan, -np.inf
    expected[0, 5, 6] = expected[0, 7, 8] = (255, 0, 255)
    sheet = Sheet(pipec, reading(pipec, numbers))
    sheet.assert_shows(expected)
    assert "NaN or infinite, in magenta: 2 pixels" in sheet.messages
    assert rows_of(sheet.table) == ["-inf to 1, 1 NaN"]


def test_the_layout_can_be_given(pipec):
    planes = np.moveaxis(images(1), -1, 1)
    Sheet(pipec, reading(pipec, planes), "--layout", "hw").assert_shows(planes[0])


def test_an_empty_image_leaves_its_cell_blank(pipec):
    program = reading(pipec, images(2), ".enumerate().map((i, x) => x[:96 * i])")
    Sheet(pipec, program).assert_shows(images(2)[1:])


def test_the_options_choose_the_samples_and_the_grid(pipec):
    five = images(5)
    program = reading(pipec, five, ".batch(2)")
    sheet = Sheet(pipec, program, "--samples", 3, "--columns", 2)
    sheet.assert_shows(five[:3])
    assert [columns.start for _, columns in sheet.boxes] == [12, 120, 12]
    Sheet(pipec, program, "--epochs", 2, "--take", 4).assert_shows([*five, *five[:2]])
    pipec("run", program, "--take", 1, "--save-state", "state")
    pipec("build", program, "-o", "program.so")
    Sheet(pipec, "program.so", "--load-state", "state").assert_shows(five[2:])
    assert len(Sheet(pipec, reading(pipec, five, ".repeat()")).pictures) == 32


def test_data_that_is_no_image_is_a_table(pipec):
    (pipec.folder / "t.csv").write_text("name,age,ok\nZoë,123456.5,true\n日本語,7,false\n")
    program = pipec.main("""
        csv("t.csv", {name: string, age: f32, ok: bool})
          .map(r => {name: r.name, age: r.age, more: {ok: r.ok, ids: arange(len(r.name) - 2)}})
          .ragged_batch(5)""")
    result = pipec("preview", program, "-o", "sheet.png")
    assert result.stdout.splitlines() == [
        "#  name         age  more.ok  more.ids",
        "   string       f32     bool  i64[?]",
        "0  Zoë     123456.5     true  [0, 1]",
        "1  日本語         7    false  [0, 1, 2, 3, 4, 5, 6]",
    ]
    assert "no field looks like an image, so 'sheet.png' is not written" in result.stderr
    assert not (pipec.folder / "sheet.png").exists()


@pytest.mark.parametrize(
    "element", ["fill([16, 512], i32(x))", "fill([30, 4], 0.5)", "fill([8, 8, 8], 0.5)"]
)
def test_tokens_and_features_are_not_taken_for_images(pipec, element):
    program = pipec.main(f"range(2).map(x => {element})")
    assert "no field looks like an image" in pipec("preview", program, "-o", "a.png").stderr


def test_a_table_is_bounded_and_safe_to_show(pipec, photo_files):
    fields = "".join(f"field{n}: x + {n}, " for n in range(30))
    program = pipec.main(
        rf'range(99).map(x => {{{fields} long: arange(9999), odd: "a\x1b\n", file: read_file(p)}})',
        "p: string",
    )
    table = pipec("preview", program, *parameters(p=photo_files[0])).stdout
    assert max(map(len, table.splitlines())) <= 100
    assert {len(block.splitlines()) for block in table.split("\n\n")} == {12}
    size = f"<{photo_files[0].stat().st_size:,} bytes>"
    assert [text for text in ("field29", "[0, 1, 2", r"a\x1b\n", size) if text not in table] == []


def test_a_field_of_the_whole_batch_goes_with_each_sample(pipec):
    program = pipec.main("range(3).batch(2).map(b => {total: sum(b), x: b})")
    rows = rows_of(pipec("preview", program).stdout)
    assert [row.split() for row in rows] == [["1", "0"], ["1", "1"], ["2", "2"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o x.npy", "-o needs a name that ends in .png, but got 'x.npy'"),
        ("-o absent/a.png", "cannot write 'absent/a.png'"),
        ("-o a.png --image c", "--image needs one of the fields a, b, but got 'c'"),
        ("-o a.png --image b", "'b' cannot be drawn: it is i64"),
        ("-o a.png --image a --layout chw", "in the order of --layout"),
        ("-o a.png --mean 1,2", "--mean has 2 numbers, but 'a' has 3 channels"),
        ("-o a.png --std 1,,2", "--std needs numbers such as"),
        ("-o a.png --samples 0", "--samples needs a whole number from 1"),
        ("-o a.png --side 4096", "which is too large; lower --samples or --side"),
    ],
)
def test_a_wrong_call(pipec, options, message):
    program = reading(pipec, images(1), ".map(x => {a: f32(x), b: 1}).repeat()")
    assert message in pipec.error("preview", program, *options.split(), status=2)
    assert sorted(path.name for path in pipec.folder.iterdir()) == [program, "x.npy"]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("range(0)", "the pipeline yields no sample to show"),
        ("range(3).map(x => fill([9, 9, 3], u8(5 // (2 - x))))", "program.pipe:2:"),
    ],
)
def test_a_failure_keeps_the_old_sheet(pipec, body, message):
    Image.new("RGB", (1, 1)).save(pipec.folder / "sheet.png")
    assert message in pipec.error("preview", pipec.main(body), "-o", "sheet.png", status=1)
    assert load(pipec.folder / "sheet.png").shape == (1, 1, 3)
