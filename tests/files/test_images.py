from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from seewhy.errors import InvalidInputError, LimitError
from seewhy.files.images import decode_image, find_images, read_image
from seewhy.settings import Settings

ROWS, COLUMNS = np.mgrid[:48, :64]
COLOUR = np.dstack((ROWS * 5, COLUMNS * 4, ROWS + COLUMNS)).astype(np.uint8)


def saved(image, kind, **options):
    image.save(buffer := BytesIO(), kind, **options)
    return buffer.getvalue()


def decode(data, **limits):
    return decode_image("photo.x", data, Settings(**limits))


@pytest.mark.parametrize(
    ("mode", "kind"),
    [
        *[("RGB", kind) for kind in ("JPEG", "PNG", "WEBP", "AVIF", "TIFF", "BMP", "PPM")],
        *[("CMYK", "JPEG"), ("CMYK", "TIFF"), ("RGBA", "PNG"), ("RGBA", "WEBP"), ("P", "GIF")],
    ],
)
def test_colour_survives_every_format(mode, kind):
    image = Image.fromarray(COLOUR)
    pixels = decode(saved(image.quantize() if mode == "P" else image.convert(mode), kind))
    assert pixels.dtype == np.uint8
    assert np.abs(pixels.astype(int) - COLOUR).mean() < 4


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "PPM"])
@pytest.mark.parametrize("scale", [np.uint8(1), np.uint16(257)])
def test_grey_of_8_and_16_bits(kind, scale):
    grey = COLOUR[:, :, 0]
    assert np.array_equal(decode(saved(Image.fromarray(grey * scale), kind)), np.dstack([grey] * 3))


def test_what_is_transparent_is_white_whatever_lies_beneath():
    pixels = decode(
        saved(Image.fromarray(np.dstack((COLOUR, (COLUMNS < 9) * np.uint8(255)))), "PNG")
    )
    assert np.array_equal(pixels[:, :9], COLOUR[:, :9])
    assert (pixels[:, 9:] == 255).all()


def test_a_large_palette_image_keeps_its_colours_and_its_transparency():
    image = Image.fromarray(np.random.default_rng(0).integers(0, 3, (700, 900), np.uint8))
    image.putpalette([0, 0, 0, 200, 0, 0, 0, 0, 200])
    expected = np.array([(255, 255, 255), (200, 0, 0), (0, 0, 200)])[np.asarray(image)]
    assert np.array_equal(decode(saved(image, "PNG", transparency=0)), expected)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, -1)])
def test_exif_rotation(kind, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    pixels = decode(saved(Image.fromarray(np.rot90(COLOUR, turns)), kind, exif=exif))
    assert np.abs(pixels.astype(int) - COLOUR).mean() < 4


@given(st.sampled_from(["JPEG", "PNG", "WEBP", "TIFF", "BMP"]), st.floats(0, 0.9))
def test_a_truncated_file_is_named(kind, share):
    data = saved(Image.fromarray(COLOUR), kind)
    with pytest.raises(InvalidInputError, match=r"photo\.x"):
        decode(data[: int(len(data) * min(share, 0.7))])


def test_postscript_is_not_handed_to_another_program():
    with pytest.raises(InvalidInputError, match="not an image"):
        decode(saved(Image.fromarray(COLOUR), "EPS"))


@pytest.mark.parametrize("side", [11_000, 30_000])
def test_an_image_past_the_limit_is_refused_from_its_header(side):
    with pytest.raises(LimitError, match=r"photo\.x.*120 megapixels"):
        decode(f"P5 {side} {side} 255 ".encode())


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(1 << 40)
    with pytest.raises(LimitError, match=r"huge\.jpg.*SEEWHY_MAX_IMAGE_BYTES"):
        read_image(tmp_path / "huge.jpg")


def test_a_folder_gives_its_images_once_and_in_order(tmp_path):
    for name in ("b.JPG", "a.png", "sub/c.webp", "notes.txt", "._b.JPG", ".cache/d.jpg"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = find_images([tmp_path, tmp_path / "a.png"])
    assert [path.name for path in found] == ["a.png", "b.JPG", "c.webp"]
