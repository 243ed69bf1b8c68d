"""The one photo loader, for training and uploads alike."""

import io
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import IO, Any

import numpy as np
import pillow_heif
import psutil
from PIL import ExifTags, Image, ImageCms, PngImagePlugin, UnidentifiedImageError

from eaan.data.formats import recognise, unsupported
from eaan.errors import EaanError

MAX_PIXELS = 210_000_000  # above the 200-megapixel sensors of phones
LONG_SIDE, SHORT_SIDE = 1024, 256  # what is kept: more than any encoder or page uses
FORMATS = ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF")
SUFFIXES = tuple(".jpg .jpeg .jpe .jfif .mpo .png .apng .webp .heic .heif .hif .avif .tif .tiff .bmp .gif".split())
_UPRIGHT = {  # by EXIF orientation
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}
_DEEP_COLOUR = re.compile(r"RGB[AX]?;16[BLN]")  # Pillow's names for how pixels are stored
_SOFTWARE = "EAAN Explorer"

PhotoSource = str | Path | bytes | Image.Image

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = MAX_PIXELS
PngImagePlugin.MAX_TEXT_CHUNK = PngImagePlugin.MAX_TEXT_MEMORY  # editors write profiles and XMP of over 1 MB
warnings.simplefilter("error", Image.DecompressionBombWarning)  # else it precedes the refusal on the screen


def is_photo(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def suffix_of(data: bytes) -> str:
    """The extension for a file of these bytes; empty if they are no photo."""
    with suppress(EaanError), opened(data) as (image, _):
        return ".jpg" if image.format in ("JPEG", "MPO") else f".{image.format}".lower()
    return ""


def load_photo(source: PhotoSource, name: str = "") -> Image.Image:
    """Return the photo upright, as 8-bit sRGB on white, reduced to a working size.

    `name` is what error messages call it; the default is the file's name.
    """
    with opened(source, name) as (image, _):
        return plain(image)


def upright_size(source: PhotoSource, loaded: Image.Image) -> tuple[int, int]:
    """The width and height of a photo before `load_photo` reduced it to `loaded`."""
    with opened(source) as (image, size):
        longer, shorter = max(size), min(size)
        if loaded.width != loaded.height:  # some formats state their size as stored, and some as turned
            return (longer, shorter) if loaded.width > loaded.height else (shorter, longer)
        return (size[1], size[0]) if orientation(image) > 4 else size


@contextmanager
def opened(
    source: PhotoSource, name: str = "", max_pixels: int = MAX_PIXELS
) -> Iterator[tuple[Image.Image, tuple[int, int]]]:
    """The photo, not yet decoded, and its stored size. Whatever goes wrong with it in the block is an `EaanError`.

    `max_pixels` limits what is decoded, which for a large JPEG is a fraction of its size.
    """
    name = name or (Path(source).name if isinstance(source, str | Path) else "The photo")
    kind = unsupported(name)
    if kind and (isinstance(source, bytes) or (isinstance(source, str | Path) and Path(source).is_file())):
        raise EaanError(kind.refusal(name))  # most RAW files would open, as TIFFs of their thumbnail
    try:
        file = io.BytesIO(source) if isinstance(source, bytes) else source
        with nullcontext(file) if isinstance(file, Image.Image) else Image.open(file, formats=FORMATS) as image:
            size = image.size
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if image is not source:
                # A JPEG decodes at a half, a quarter or an eighth. A quarter of 4,000 pixels is near enough to 1,024.
                width, height = _working_size(image)
                image.draft(None, (round(0.95 * width), round(0.95 * height)))
            _require_memory(image, max_pixels)
            yield image, size
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise EaanError(f"{name} is larger than the limit of {MAX_PIXELS // 10**6} megapixels.") from None
    except MemoryError:
        raise EaanError(f"{name} needs more memory than is free. Close other programs, or reduce it.") from None
    except FileNotFoundError:
        raise EaanError(f"{name} does not exist.") from None
    except UnidentifiedImageError:
        if kind := recognise(_start(source)):
            raise EaanError(kind.refusal(name)) from None
        raise EaanError(f"{name} is not a photo in a known format ({', '.join(FORMATS)}).") from None
    except (OSError, SyntaxError, ValueError, TypeError, EOFError, RuntimeError) as error:
        raise EaanError(f"{name} could not be read as a photo: {error}") from None


def orientation(image: Image.Image) -> int:
    """EXIF's number for how a decoded photo is turned upright."""
    number = image.getexif().get(ExifTags.Base.Orientation)  # `exif_transpose` fails on a malformed tag
    return int(number) if number in _UPRIGHT else 1


def upright(image: Image.Image, orientation: int) -> Image.Image:
    return image.transpose(Image.Transpose[_UPRIGHT[orientation]]) if orientation in _UPRIGHT else image


def save_figure(image: Image.Image, file: Path | IO[bytes], kind: str | None = None) -> None:
    """Save a picture that we drew, marked so that no dataset takes it for one of its photos."""
    exif = Image.Exif()
    exif[ExifTags.Base.Software] = _SOFTWARE
    image.save(file, kind, exif=exif)


def is_figure(image: Image.Image) -> bool:
    return image.getexif().get(ExifTags.Base.Software) == _SOFTWARE


def _start(source: PhotoSource) -> bytes:
    if isinstance(source, str | Path):
        with suppress(OSError), Path(source).open("rb") as file:
            return file.read(512)
    return source[:512] if isinstance(source, bytes) else b""


def _require_memory(image: Image.Image, max_pixels: int) -> None:
    """Fail before decoding, since Linux grants the memory and then kills the process that uses it."""
    pixels = image.width * image.height
    needed = pixels * (8 if image.mode in ("RGB", "L") else 16)  # with the copies that `plain` makes
    if pixels > max_pixels or (needed > 10**8 and needed > psutil.virtual_memory().available):
        raise MemoryError


def _working_size(image: Image.Image) -> tuple[int, int]:
    scale = min(1.0, max(LONG_SIDE / max(image.size), SHORT_SIDE / min(image.size)))
    return round(image.width * scale), round(image.height * scale)


def plain(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    image = upright(_decoded(image), orientation(image))
    alpha = image.convert("RGBA").getchannel("A") if image.has_transparency_data else None
    if image.mode not in ("RGB", "CMYK", "L"):
        image = image.convert("RGBA" if alpha else "RGB").convert("RGB")
    if _working_size(image) != image.size:
        image = image.resize(_working_size(image), Image.Resampling.BICUBIC, reducing_gap=2)
    if profile:
        with suppress(ImageCms.PyCMSError):  # viewers, too, show a photo whose profile is broken
            srgb = ImageCms.createProfile("sRGB")
            image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    image = image.convert("RGB")  # always a copy
    if alpha:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha.resize(image.size))
    image.info.clear()  # its metadata, such as a location
    return image


def _decoded(image: Image.Image) -> Image.Image:
    """The pixels, at 8 bits. Pillow would clip deep greys to white, and keep only the high bytes of deep colours."""
    deep_colour = any(_DEEP_COLOUR.search(str(tile.args)) for tile in getattr(image, "tile", ()))
    file = getattr(image, "filename", "") or getattr(image, "fp", None)
    image.load()  # which turns a TIFF upright by itself
    if image.mode.startswith(("I", "F")):
        return _eight_bit(np.nan_to_num(np.asarray(image, np.float32)))
    if not (deep_colour and file) or (high := np.asarray(image)[..., :3]).max() >= 64:
        return image
    with Image.open(file, formats=FORMATS) as again:
        again.tile = [tile._replace(args=_other_byte(tile.args)) for tile in again.tile]
        scaled = _eight_bit(high * np.float32(256) + np.asarray(again)[..., :3])
    if image.mode == "RGBA":
        scaled.putalpha(image.getchannel("A"))
    return scaled


def _other_byte(decoding: Any) -> Any:
    """A decoder's arguments with the byte order reversed, so that it keeps the low bytes."""
    if isinstance(decoding, tuple):
        return _other_byte(decoding[0]), *decoding[1:]
    big_endian = decoding.endswith("B") or (decoding.endswith("N") and sys.byteorder == "big")
    return decoding[:-1] + ("L" if big_endian else "B")


def _eight_bit(values: np.ndarray) -> Image.Image:
    """Files do not state how many of their bits a sensor used, so white is the top of the least depth that fits."""
    highest = float(values.max())
    white = next((2**bits - 1 for bits in (1, 8, 10, 12, 14, 16) if highest <= 2**bits - 1), highest)
    return Image.fromarray(np.clip(values * (255 / white) + 0.5, 0, 255).astype(np.uint8))
