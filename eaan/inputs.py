"""Photos and captions as a program passes them."""

import os
from collections.abc import Iterable, Mapping, Set
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image

from eaan.data.captions import clean_caption
from eaan.data.photos import PhotoSource, load_photo, upright_size
from eaan.errors import EaanError

ImageLike = PhotoSource | os.PathLike[str] | np.ndarray | torch.Tensor
_CHANNELS = (1, 3, 4)


def photo_of(image: ImageLike) -> Image.Image:
    if isinstance(image, np.ndarray | torch.Tensor):
        image = _from_pixels(image)
    if isinstance(image, Image.Image) and not (image.width and image.height):
        raise EaanError("The photo has no pixels.")
    if not isinstance(image, str | os.PathLike | bytes | Image.Image):
        raise EaanError(f"A photo is a path, a file's bytes, a PIL image, an array or a tensor, not {_kind(image)}.")
    return load_photo(Path(image) if isinstance(image, os.PathLike) else image)


def full_size(image: ImageLike, photo: Image.Image) -> tuple[int, int]:
    """The width and height of an image when upright. `photo` is its `photo_of`, which may be smaller."""
    if isinstance(image, np.ndarray | torch.Tensor):
        return _from_pixels(image).size
    return upright_size(Path(image) if isinstance(image, os.PathLike) else image, photo)


def caption_of(caption: str) -> str:
    if not isinstance(caption, str):
        raise EaanError(f"A caption is a string, not {_kind(caption)}.")
    if not (cleaned := clean_caption(caption)):
        raise EaanError("The caption is empty. Write a few words about the photo.")
    return cleaned


def several_photos(images: Any) -> list[ImageLike]:
    """One photo, or a sequence of them. An array of pixels with four axes is a sequence."""
    pixels = isinstance(images, torch.Tensor) or (isinstance(images, np.ndarray) and images.dtype.kind not in "OUS")
    if isinstance(images, str | os.PathLike | bytes | Image.Image) or (pixels and images.ndim < 4):
        return [images]
    return _listed(images, "images")


def several_captions(captions: Any) -> list[str]:
    return [
        caption_of(caption) for caption in ([captions] if isinstance(captions, str) else _listed(captions, "texts"))
    ]


def _listed(values: Any, name: str) -> list[Any]:
    """Sets and mappings have no order to pair by."""
    if not isinstance(values, Iterable) or isinstance(values, Set | Mapping) or getattr(values, "ndim", 1) == 0:
        raise EaanError(f"Give the {name} as a list, not as {_kind(values)}.")
    return list(values)


def _kind(value: object) -> str:
    return "None" if value is None else f"a value of type {type(value).__name__}"


def _from_pixels(pixels: np.ndarray | torch.Tensor) -> Image.Image:
    """Where both ends could hold the channels, an array has them last and a tensor first."""
    shape, ends = tuple(pixels.shape), (-1, 0)
    if isinstance(pixels, torch.Tensor):
        pixels, ends = pixels.detach().cpu(), (0, -1)
        pixels = (pixels.float() if pixels.is_floating_point() else pixels).numpy()
    if pixels.ndim == 3 and (channels := [end for end in ends if shape[end] in _CHANNELS]):
        pixels = np.moveaxis(pixels, channels[0], -1)
        pixels = pixels[..., 0] if pixels.shape[-1] == 1 else pixels
    elif pixels.ndim != 2:
        raise EaanError(f"An array of shape {shape} is not a photo. Give height, width and 1, 3 or 4 channels.")
    if not pixels.size or pixels.dtype.kind not in "biuf":
        raise EaanError(f"An array of shape {shape} and type {pixels.dtype} holds no pixels.")
    white = {"b": 1, "f": 1 if pixels.max() <= 1.001 else 255}.get(pixels.dtype.kind, 255)
    white = 65535 if pixels.dtype == np.uint16 else white
    if not (pixels.min() >= -0.001 and pixels.max() <= 1.001 * white):
        raise EaanError(
            f"These pixels run from {pixels.min():g} to {pixels.max():g}. Give them from 0 to 255, or as floats "
            "from 0 to 1, and not normalised."
        )
    return Image.fromarray((pixels * (255 / white)).round().clip(0, 255).astype(np.uint8))
