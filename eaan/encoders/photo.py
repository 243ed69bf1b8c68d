"""A frozen photo encoder: photos in, a pooled vector and a square grid of regions out."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from eaan.encoders.base import Encoded
from eaan.encoders.runtime import Runtime
from eaan.encoders.spec import EncoderSpec

_TORCH_FILTERS: dict[int, str] = {Image.Resampling.BILINEAR: "bilinear", Image.Resampling.BICUBIC: "bicubic"}


class Pixels(NamedTuple):
    """A photo at the encoder's size."""

    squashed: bytes
    cropped: bytes | None  # where the model's own preprocessing would show it something else


def _resized_by_torch(photo: Image.Image, size: tuple[int, int], resample: int) -> bytes:
    """Pillow's pixels, give or take a level, in half its time."""
    planes = torch.from_numpy(np.array(photo))[None].permute(0, 3, 1, 2)
    resized = F.interpolate(planes, size, mode=_TORCH_FILTERS[resample], antialias=True)
    return resized.permute(0, 2, 3, 1).numpy().tobytes()


class PhotoEncoder:
    def __init__(self, spec: EncoderSpec, runtime: Runtime) -> None:
        assert spec.photo
        self.preprocessing, self.runtime = spec.photo, runtime
        self.bytes = self.runtime.bytes

    def prepare(self, photo: Image.Image) -> Pixels:
        size, resample = (self.preprocessing.side,) * 2, self.preprocessing.resample
        if self.runtime.is_rounded and resample in _TORCH_FILTERS:
            squashed = _resized_by_torch(photo, size, resample)
        else:
            squashed = photo.resize(size, resample).tobytes()
        box = self._crop_box(*photo.size)
        return Pixels(squashed, None if box == (0, 0, *photo.size) else photo.resize(size, resample, box).tobytes())

    def _crop_box(self, width: int, height: int) -> tuple[float, float, float, float]:
        """What is left by resizing the shorter side and cutting out the centre, which libraries do in whole pixels."""
        side, crop = self.preprocessing.side, self.preprocessing.crop
        if crop is None:
            return 0, 0, width, height
        shorter = round(side / crop)
        across, down = (shorter * length // min(width, height) for length in (width, height))
        left, top = (across - side) // 2, (down - side) // 2
        return width * left / across, height * top / down, width * (left + side) / across, height * (top + side) / down

    def __call__(self, photos: Sequence[Pixels]) -> Encoded:
        pooled, regions = self.runtime(self._normalised([photo.squashed for photo in photos]))
        crops = {row: photo.cropped for row, photo in enumerate(photos) if photo.cropped}
        if crops:
            pooled[list(crops)] = self.runtime(self._normalised(list(crops.values())))[0]
        grid = math.isqrt(regions.shape[1])
        if grid * grid != regions.shape[1]:
            raise ValueError(f"its {regions.shape[1]} regions form no square grid")
        return Encoded(pooled, regions, torch.ones(regions.shape[:2], dtype=torch.bool), grid)

    def without_regions(self, photos: Sequence[Pixels], grid: int) -> Encoded:
        """The same pooled vectors, and regions of no width."""
        runtime = self.runtime.pooled_only or self.runtime
        pooled, _ = runtime(self._normalised([photo.cropped or photo.squashed for photo in photos]))
        regions = torch.zeros(len(photos), grid**2, 0)
        return Encoded(pooled, regions, torch.ones(regions.shape[:2], dtype=torch.bool), grid)

    def _normalised(self, photos: Sequence[bytes]) -> Tensor:
        side, mean, deviation = self.preprocessing.side, self.preprocessing.mean, self.preprocessing.deviation
        pixels = torch.frombuffer(bytearray().join(photos), dtype=torch.uint8).view(-1, side, side, 3)
        planes = pixels.permute(0, 3, 1, 2).contiguous().float()  # in place from here, and a channel at a time
        return planes.div_(255).sub_(torch.tensor(mean)[:, None, None]).div_(torch.tensor(deviation)[:, None, None])
