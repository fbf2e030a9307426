"""WebP and BMP decode as Pillow decodes them, whatever their names."""

import io
import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pictures import load, save, scene
from PIL import Image
from records import public

HEIGHT, WIDTH = 21, 13
PALETTE = b"".join(bytes([i, 255 - i, 7 * i % 256, 0]) for i in range(16))


def translucent():
    image = scene(HEIGHT, WIDTH)
    image.putalpha(scene(HEIGHT, WIDTH, seed=1).convert("L"))
    return image


def bmp(width, height, depth, pixels, compression=0, table=b"", header_bytes=40):
    colors = len(table) // 4 if depth <= 8 else 0
    header = struct.pack(
        "<IiiHHIIiiII", header_bytes, width, height, 1, depth, compression, 0, 0, 0, colors, 0
    )
    header = (header + table).ljust(header_bytes, b"\0")
    return b"BM" + struct.pack("<III", 0, 0, 14 + len(header)) + header + pixels


def noise(count):
    return np.random.default_rng(count).bytes(count)


def decode(pipec, expression):
    program = pipec.main(f'files("images/*").map(s => (s.path, {expression}))')
    return {pipec.folder / path: value for path, value in pipec.outputs_at_both_levels(program)}


def test_every_kind_equals_pillows(pipec):
    folder, image = pipec.folder / "images", scene(HEIGHT, WIDTH)
    save(image, folder / "lossy.JPEG", format="WEBP")
    save(image, folder / "turned.webp", orientation=6)
    save(translucent(), folder / "lossless.webp", lossless=True)
    save(translucent(), folder / "lossy-alpha.webp")
    save(image, folder / "animated.webp", save_all=True, append_images=[scene(HEIGHT, WIDTH, 2)])
    for mode in ("1", "L", "P", "RGB"):
        save(image.convert(mode), folder / f"{mode}.bmp")
    rgba_masks = struct.pack("<4I", 0xFF0000, 0xFF00, 0xFF, 0xFF000000)
    core = struct.pack("<IHHHH", 12, 8, 9, 1, 24)
    for name, data in {
        "top-down": bmp(8, -9, 24, noise(216)),
        "nibbles": bmp(8, 9, 4, noise(36), table=PALETTE),
        "555": bmp(8, 9, 16, noise(144)),
        "565": bmp(8, 9, 16, noise(144), 3, struct.pack("<3I", 0xF800, 0x7E0, 0x1F)),
        "padded": bmp(8, 9, 32, noise(288)),
        "alpha": bmp(8, 9, 32, noise(288), 3, rgba_masks, header_bytes=124),
        "os2": b"BM" + struct.pack("<III", 0, 0, 26) + core + noise(216),
    }.items():
        (folder / f"{name}.bmp").write_bytes(data)

    results = decode(
        pipec, "(decode_image(s.data, channels = 4), crop(decode_image(s.data), 1, 3, 7, 4))"
    )
    assert len(results) == 16
    for path, (whole, window) in results.items():
        assert_array_equal(whole, load(path, "RGBA"), path.name)
        assert_array_equal(window, load(path)[1:8, 3:7], path.name)


def test_run_lengths(pipec):
    folder = pipec.folder / "images"
    folder.mkdir()
    # From the bottom: a run and three literals; a move; the end of the image.
    codes = {
        (8, 1): [2, 5, 0, 3, 1, 2, 3, 0, 0, 0, 0, 2, 3, 1, 1, 9, 0, 1],
        (4, 2): [2, 0x55, 0, 3, 0x12, 0x30, 0, 0, 0, 2, 3, 1, 1, 0x90, 0, 1],
    }
    for (depth, compression), code in codes.items():
        (folder / f"{depth}.bmp").write_bytes(bmp(5, 3, depth, bytes(code), compression, PALETTE))
    results = decode(pipec, "decode_image(s.data, channels = 1, raw = true)[:, :, 0]")
    assert list(results.values()) == [[[0, 0, 0, 9, 0], [0] * 5, [5, 5, 1, 2, 3]]] * 2


def encoded(kind):
    data = io.BytesIO()
    scene(64, 64).save(data, kind)
    return data.getvalue()


DAMAGED = {
    "the WebP is cut short": lambda: encoded("WEBP")[:300],
    "the WebP is corrupt": lambda: encoded("WEBP")[:20] + b"\xff" * 4000,
    "the BMP is cut short": lambda: encoded("BMP")[:-200],
    "24 bits a pixel and the compression 4": lambda: bmp(2, 2, 24, noise(16), compression=4),
    "claims 60000 x 60000 pixels": lambda: bmp(60000, 60000, 8, b"\0\1", 1, PALETTE),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_damage_is_named(pipec, cause):
    (pipec.folder / "bad.jpg").write_bytes(DAMAGED[cause]())
    program = pipec.main('files("bad.jpg").map(s => decode_image(s.data)[:1, :1])')
    message = pipec.error("run", program, status=1)
    assert cause in message
    assert "bad.jpg" in message


def test_the_public_pictures_stand_upright_in_every_orientation(pipec):
    source = f'files("{public("exif")}/*.jpg")'
    body = source + ".map(f => resize(decode_image(f.data, channels = 1), [6, 4]))"
    pictures = np.array(pipec.outputs(pipec.main(body)))[..., 0]
    with Image.open(public("exif/Portrait_1.jpg")) as upright:
        expected = np.array(upright.convert("L").resize((4, 6), Image.BILINEAR))
    assert len(pictures) == 9
    # Each shows the number of its orientation, so they differ a little.
    assert np.abs(pictures - expected).max() <= 4
