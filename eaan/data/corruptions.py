"""Seeded corruptions of pixels and words, applied before the encoders.

Photo severities follow ImageNet-C (Hendrycks and Dietterich, 2019), and act on a 224-pixel square as there,
so that a severity means the same for a thumbnail and for a 48-megapixel photo.
"""

import io
import string
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageFilter
from pydantic import BaseModel

from eaan.data.captions import all_words
from eaan.data.dataset import Photo
from eaan.files import digest

SIDE = 224
REVISION = 2  # raise this when a photo corruption changes, since the features of its views are cached


def _pixels(photo: Image.Image) -> np.ndarray:
    return np.asarray(photo, dtype=np.float32) / 255


def _photo(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray((pixels.clip(0, 1) * 255 + 0.5).astype(np.uint8))


def gaussian_noise(photo: Image.Image, deviation: float, random: Generator) -> Image.Image:
    return _photo(_pixels(photo) + deviation * random.standard_normal((SIDE, SIDE, 3), dtype=np.float32))


def shot_noise(photo: Image.Image, photons: float, random: Generator) -> Image.Image:
    return _photo(random.poisson(_pixels(photo) * photons) / photons)


def impulse_noise(photo: Image.Image, share: float, random: Generator) -> Image.Image:
    draw = random.random((SIDE, SIDE, 3))
    return _photo(np.where(draw < share, draw < share / 2, _pixels(photo)))


def blur(photo: Image.Image, deviation: float, random: Generator) -> Image.Image:
    return photo.filter(ImageFilter.GaussianBlur(deviation))


def jpeg(photo: Image.Image, quality: float, random: Generator) -> Image.Image:
    file = io.BytesIO()
    photo.save(file, "JPEG", quality=int(quality))
    return Image.open(file).convert("RGB")


def contrast(photo: Image.Image, factor: float, random: Generator) -> Image.Image:
    pixels = _pixels(photo)
    means = pixels.mean(axis=(0, 1))  # of each channel, so that the photo keeps its cast
    return _photo(means + factor * (pixels - means))


def pixelation(photo: Image.Image, scale: float, random: Generator) -> Image.Image:
    small = photo.resize((round(SIDE * scale),) * 2, Image.Resampling.BOX)
    return small.resize((SIDE, SIDE), Image.Resampling.NEAREST)


def occlusion(photo: Image.Image, area: float, random: Generator) -> Image.Image:
    side = round(SIDE * area**0.5)
    left, top = map(int, random.integers(0, SIDE - side + 1, size=2))
    covered = photo.copy()
    covered.paste((128, 128, 128), (left, top, left + side, top + side))
    return covered


def _some(count: int, share: float, random: Generator) -> np.ndarray:
    """Positions for `share` of `count` items, rounded at random so that short captions get their share."""
    return random.permutation(count)[: int(count * share + random.random())]


def typos(caption: str, share: float, random: Generator) -> str:
    words = all_words(caption)
    for position in _some(len(words), share, random):
        word, at = words[position], int(random.integers(len(words[position])))
        other = str(random.choice([letter for letter in string.ascii_lowercase if letter != word[at].lower()]))
        slips = [other, word[at] * 2, ""] if len(word) > 1 else [other]
        words[position] = word[:at] + slips[random.integers(len(slips))] + word[at + 1 :]
    return " ".join(words)


def dropped_words(caption: str, share: float, random: Generator) -> str:
    words = all_words(caption)
    dropped = set(_some(len(words), share, random)[: len(words) - 1])
    return " ".join(word for position, word in enumerate(words) if position not in dropped)


_JUNK = (
    "Nikon D850|Canon EOS 5D|Sony A7III|Fujifilm X100|iPhone 12|50mm f1.8|ISO 400|HDR|Lightroom|RAW|"
    "IMG_{:04d}|DSC_{:04d}|DSCN{:04d}|P100{:04d}|untitled|copy|edited|Explore|all rights reserved"
).split("|")


def camera_junk(caption: str, count: float, random: Generator) -> str:
    junk = [_JUNK[i].format(random.integers(10_000)) for i in random.permutation(len(_JUNK))[: int(count)]]
    before = random.integers(len(junk) + 1)
    return " ".join([*junk[:before], caption, *junk[before:]])


Levels = tuple[float, float, float, float, float]
PHOTO: dict[str, tuple[Callable[[Image.Image, float, Generator], Image.Image], Levels]] = {
    "gaussian noise": (gaussian_noise, (0.08, 0.12, 0.18, 0.26, 0.38)),
    "shot noise": (shot_noise, (60, 25, 12, 5, 3)),
    "impulse noise": (impulse_noise, (0.03, 0.06, 0.09, 0.17, 0.27)),
    "blur": (blur, (1, 2, 3, 4, 6)),
    "jpeg": (jpeg, (25, 18, 15, 10, 7)),
    "contrast": (contrast, (0.4, 0.3, 0.2, 0.1, 0.05)),
    "pixelation": (pixelation, (0.6, 0.5, 0.4, 0.3, 0.25)),
    "occlusion": (occlusion, (0.1, 0.2, 0.3, 0.45, 0.6)),
}
TEXT: dict[str, tuple[Callable[[str, float, Generator], str], Levels]] = {
    "typos": (typos, (0.1, 0.2, 0.35, 0.5, 0.75)),
    "dropped words": (dropped_words, (0.1, 0.25, 0.4, 0.6, 0.8)),
    "camera junk": (camera_junk, (1, 2, 4, 6, 10)),
}
SEVERITIES = range(1, 6)
# These strike a whole photo or caption, so their severity is the share of pairs struck.
WHOLE = ("wrong caption", "missing caption", "missing photo")
SHARES: Levels = (0.2, 0.4, 0.6, 0.8, 1.0)
CORRUPTIONS = (*PHOTO, *TEXT, *WHOLE)
# What training may show. Every other corruption stays unseen, for fair robustness figures.
SEEN_PHOTO, SEEN_TEXT = ("gaussian noise", "blur"), ("dropped words",)
SEEN = (*SEEN_PHOTO, *SEEN_TEXT, "missing caption", "missing photo")


def seeded(*key: object) -> Generator:
    """A generator that depends on its key alone, and so not on the order of work."""
    return np.random.default_rng(int(digest(key), 16))


class Corruption(NamedTuple):
    """One photo or text corruption, at a level in its own unit."""

    name: str
    level: float

    @classmethod
    def at(cls, name: str, severity: int) -> "Corruption":
        return cls(name, (PHOTO[name][1] if name in PHOTO else TEXT[name][1])[severity - 1])

    def photo(self, photo: Image.Image, key: str) -> Image.Image:
        square = photo.resize((SIDE, SIDE), Image.Resampling.BICUBIC)
        return PHOTO[self.name][0](square, self.level, seeded(self.name, key))

    def caption(self, caption: str) -> str:
        return TEXT[self.name][0](caption, self.level, seeded(self.name, caption))


class Noise(BaseModel):
    """The paper's protocol: Gaussian noise in a share of the dataset's own photos."""

    deviation: float  # out of 255
    share: float

    def corruptions(self, photos: Sequence[Photo]) -> list[Corruption | None]:
        """A larger share strikes the same photos and more."""
        struck = (seeded("noise", photo.digest).random() < self.share for photo in photos)
        return [Corruption("gaussian noise", self.deviation / 255) if hit else None for hit in struck]
