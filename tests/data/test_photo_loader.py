import io
import struct
import time
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms

from eaan.data.photos import load_photo
from eaan.errors import EaanError

PLAIN = Image.fromarray(
    np.array([[(200, 40, 40), (40, 200, 40)], [(40, 40, 200), (128, 128, 128)]], np.uint8).repeat(32, 0).repeat(48, 1)
)
GREY = PLAIN.convert("L")
STORED = {  # what a camera stores under each EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}


def saved(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def assert_looks_like(photo, expected):
    assert (photo.mode, photo.size) == ("RGB", expected.size)
    assert np.abs(np.asarray(photo, float) - np.asarray(expected.convert("RGB"))).mean() < 4


@pytest.mark.parametrize(
    ("kind", "orientation"), [("JPEG", n) for n in STORED] + [(k, 6) for k in ("PNG", "WEBP", "TIFF", "HEIF")]
)
def test_exif_orientation(kind, orientation):
    photo = load_photo(saved(PLAIN.transpose(STORED[orientation]), kind, exif=exif(orientation)))
    assert_looks_like(photo, PLAIN)
    assert not photo.getexif()


@pytest.mark.parametrize("kind", ["HEIF", "WEBP", "PNG", "BMP"])
def test_the_content_decides_and_not_the_extension(tmp_path, kind):
    (tmp_path / "IMG_1.JPG").write_bytes(saved(PLAIN, kind))
    assert_looks_like(load_photo(tmp_path / "IMG_1.JPG"), PLAIN)


@pytest.mark.parametrize(
    ("image", "kind", "expected"),
    [
        (PLAIN.convert("CMYK"), "JPEG", PLAIN),
        (PLAIN.convert("CMYK"), "TIFF", PLAIN),
        (PLAIN.quantize(4), "PNG", PLAIN),
        (GREY, "JPEG", GREY),
        (Image.fromarray(np.asarray(GREY, np.uint16) * 257), "PNG", GREY),
        (Image.fromarray((np.asarray(GREY, np.uint16) * 257).astype(">u2")), "TIFF", GREY),
        (Image.fromarray(np.asarray(GREY, np.float32) / 255), "TIFF", GREY),
    ],
)
def test_colour_modes(image, kind, expected):
    assert_looks_like(load_photo(saved(image, kind)), expected)


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
def test_16_bit_files_are_scaled_to_their_real_depth(bits):
    ramp = np.arange(256).reshape(16, 16)
    deep = np.rint(ramp * (2**bits - 1) / 255).astype(np.uint16)
    for kind in ("PNG", "TIFF"):
        assert (np.asarray(load_photo(saved(Image.fromarray(deep), kind)))[..., 0] == ramp).all()
    rows = b"".join(b"\0" + row.tobytes() for row in np.dstack([deep, deep.T, deep]).astype(">u2"))
    chunks = [b"IHDR" + struct.pack(">IIBB3x", 16, 16, 16, 2), b"IDAT" + zlib.compress(rows), b"IEND"]
    colour = b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    assert (np.asarray(load_photo(b"\x89PNG\r\n\x1a\n" + colour)) == np.dstack([ramp, ramp.T, ramp])).all()


def test_a_colour_profile_whole_or_broken():
    for profile in (ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), b"broken"):
        assert_looks_like(load_photo(saved(PLAIN, "JPEG", icc_profile=profile)), PLAIN)


@pytest.mark.parametrize(("mode", "kind"), [("RGBA", "PNG"), ("LA", "PNG"), ("RGBA", "WEBP"), ("RGBA", "GIF")])
def test_transparent_areas_are_white(mode, kind):
    image = Image.new("RGBA", (32, 32), (0, 0, 0, 0))
    image.paste((0, 0, 0, 255), (0, 0, 16, 32))
    photo = load_photo(saved(image.convert(mode), kind))
    assert (photo.getpixel((2, 2)), photo.getpixel((30, 2))) == ((0, 0, 0), (255, 255, 255))


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "PNG"])
def test_an_animation_gives_its_first_frame(kind):
    data = saved(PLAIN, kind, save_all=True, append_images=[Image.new("RGB", PLAIN.size)])
    assert_looks_like(load_photo(data), PLAIN)


def test_48_megapixels():
    large = GREY.transpose(STORED[6]).resize((6000, 8000), Image.Resampling.NEAREST)
    assert_looks_like(load_photo(saved(large, "JPEG", exif=exif(6))), GREY.resize((1000, 750), 0))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [15_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    png = saved(GREY, "PNG")
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    start = time.process_time()
    with pytest.raises(EaanError, match="limit of 210 megapixels"):
        load_photo(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])
    assert time.process_time() - start < 0.5


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "HEIF", "GIF", "BMP"])
def test_a_truncated_photo_is_refused_by_name(kind):
    data = saved(Image.fromarray(np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)), kind)
    with pytest.raises(EaanError, match=r"^cut\.jpg "):
        load_photo(data[: len(data) * 2 // 3], "cut.jpg")


def test_files_that_are_no_photos(tmp_path):
    for source, message in [(b"", "not a photo"), (b"<html>", "a web page"), (tmp_path / "a.jpg", "not exist")]:
        with pytest.raises(EaanError, match=message):
            load_photo(source)


def test_a_malformed_exif_tag_does_not_matter():
    orientation = struct.pack(">HHIHH", 0x0112, 3, 1, 6, 0)
    resolution_as_text = struct.pack(">HHI4s", 0x011A, 2, 3, b"72")
    tags = b"Exif\0\0MM\0*\0\0\0\x08\0\x02" + orientation + resolution_as_text + bytes(4)
    assert_looks_like(load_photo(saved(PLAIN.transpose(STORED[6]), "JPEG", exif=tags)), PLAIN)
