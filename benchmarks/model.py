"""Extracting and training, on the built-in gallery's photos saved as JPEG files."""

import itertools
import shutil
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import psutil
import timm
import torch

from benchmarks.timing import Ratio, medians, seconds
from eaan.data.dataset import Photo
from eaan.data.photos import load_photo
from eaan.data.reading import read_dataset
from eaan.encoders.base import Encoded
from eaan.encoders.cache import cached
from eaan.encoders.catalogue import resolve
from eaan.encoders.extraction import photo_features
from eaan.encoders.loading import features_key, photo_encoder, text_encoder
from eaan.encoders.spec import EncoderPair, Encoders
from eaan.files import file_digest
from eaan.home import ASSETS, cache_dir, workspace
from eaan.model.settings import Settings
from eaan.training.pairs import Pairs
from eaan.training.trainer import Trainer

PHOTO, TEXT = resolve("dinov2", "photo"), resolve("minilm", "text")
ENCODERS = Encoders(EncoderPair(PHOTO, TEXT))
BARE = "the bare float32 encoder"


def jpeg_photos() -> list[Photo]:
    photos = []
    for photo in read_dataset(ASSETS / "gallery").photos:
        load_photo(photo.path).save(file := workspace() / f"{photo.path.stem}.jpg", quality=90)
        photos.append(replace(photo, path=file, digest=file_digest(file)))
    return photos


def bare_dinov2(count: int) -> Callable[[], object]:
    encoder, pixels = (
        timm.create_model("vit_small_patch14_dinov2", img_size=196).eval(),
        torch.randn(count, 3, 196, 196),
    )
    return torch.inference_mode()(lambda: encoder.forward_features(pixels))


def extracting() -> Iterator[Ratio]:
    photos, bare = jpeg_photos()[:128], bare_dinov2(16)

    def extract() -> None:
        shutil.rmtree(cache_dir() / "features", ignore_errors=True)
        photo_features(PHOTO, photos)

    ours, theirs = medians(extract, lambda: [bare() for _ in range(8)], repeats=2)
    yield Ratio("Extract 128 JPEG files into the cache", ours, f"{BARE}, on tensors", theirs, "at most 0.5×")


def epoch() -> Iterator[Ratio]:
    photos = jpeg_photos()
    trainer = Trainer(Pairs(photos, ENCODERS, Settings(corrupted_share=0)), 0)
    batch = photos[: trainer.settings.batch]
    phrases = [" ".join(photo.captions[0].split()[:3]) for photo in batch]
    see, read = photo_encoder(PHOTO), text_encoder(TEXT)

    def uncached() -> None:
        see([see.prepare(load_photo(photo.path)) for photo in batch])
        read([photo.captions[0] for photo in batch])
        read(phrases)
        trainer.advance()

    ours, theirs = medians(lambda: [trainer.advance() for _ in range(10)], uncached, repeats=1)
    yield Ratio(
        "A training step from the cache", ours / 10, "the same, encoding at each step", theirs, "at least 25× faster"
    )


def scaling() -> Iterator[Ratio]:
    """Setting up and one epoch, on synthetic features the size of the shared data and ten times that."""
    real, peak, done = jpeg_photos(), 0, threading.Event()
    random = Encoded(torch.randn(128, 768), torch.randn(128, 196, 384), torch.ones(128, 196, dtype=torch.bool))
    photos = [replace(real[n % len(real)], digest=f"synthetic-{n}") for n in range(111_000)]
    keys = [photo.digest for photo in photos]
    cached(
        PHOTO,
        features_key(PHOTO),
        keys,
        lambda key: 196,
        lambda missing: itertools.repeat(random, -(-len(missing) // 128)),
    )

    def one_epoch(count: int) -> None:
        trainer = Trainer(Pairs(photos[:count], ENCODERS, Settings(corrupted_share=0)), 0)
        for _ in range(count // trainer.settings.batch):
            trainer.advance()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.2):
            memory = psutil.Process().memory_info()
            peak = max(peak, memory.rss - getattr(memory, "shared", 0))

    one_epoch(len(real))
    threading.Thread(target=watch).start()
    times = [seconds(partial(one_epoch, count)) for count in (11_100, 111_000)]
    done.set()
    work = f"An epoch of 111,000 synthetic photos, in {peak / 1e9:.1f} GB beside the mapped cache"
    yield Ratio(work, times[1], "an epoch of 11,100", times[0], "at most 10×, in 4 GB")
