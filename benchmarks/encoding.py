"""The default run through the API and the commands, against the same pretrained models in their own libraries."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from tokenizers import Tokenizer

import eaan
from benchmarks.model import bare_dinov2, jpeg_photos
from benchmarks.timing import Ratio, medians
from eaan.data.photos import load_photo
from eaan.data.phrases import noun_phrases
from eaan.encoders import live
from eaan.encoders.catalogue import BUILT_IN
from eaan.encoders.downloads import fetch
from eaan.encoders.sources import location_of
from eaan.home import workspace

COUNT = 32  # photos in one call


def _siglip_folder() -> Path:
    """With the files that its own processor needs."""
    files = BUILT_IN["siglip2"].hub_files
    assert files
    own = ("tokenizer.json", "tokenizer_config.json", "preprocessor_config.json")
    return fetch(files._replace(names=(*files.names, *own)))


def camera_photos(count: int) -> list[Path]:
    """12-megapixel JPEGs of about 3 MB: the gallery's photos, enlarged, with a sensor's noise."""
    random, files = np.random.default_rng(0), []
    noise = random.normal(0, 5, (3000, 4000, 1)).astype(np.int16)
    for photo in jpeg_photos()[:count]:
        pixels = np.asarray(load_photo(photo.path).resize((4000, 3000))) + noise
        files.append(workspace() / f"large-{photo.path.name}")
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(files[-1], quality=90)
    return files


def _fastest_towers() -> dict[str, Callable[[], object]]:
    """In the faster precision, for each size of batch."""
    from transformers import SiglipVisionModel

    def passes(dtype: torch.dtype, batch: int, count: int = COUNT) -> Callable[[], object]:
        tower, pixels = (
            SiglipVisionModel.from_pretrained(_siglip_folder(), dtype=dtype),
            torch.randn(batch, 3, 224, 224),
        )
        return torch.inference_mode()(lambda: [tower(pixels.to(dtype)) for _ in range(count // batch)])

    one_photo = {dtype: medians(passes(dtype, 1, 1), repeats=1)[0] for dtype in (torch.float32, torch.bfloat16)}
    dtype = min(one_photo, key=one_photo.__getitem__)
    name = str(dtype).removeprefix("torch.")
    return {f"{name}, batches of {batch}": passes(dtype, batch) for batch in (1, 8, COUNT)}


def vectors() -> Iterator[Ratio]:
    model, towers = eaan.load(), _fastest_towers()

    def embed(files: list[Path]) -> None:
        live._photos.clear()
        model.embed(files)

    small, large = [photo.path for photo in jpeg_photos()[:COUNT]], camera_photos(COUNT)
    times = medians(partial(embed, small), partial(embed, large), *towers.values(), repeats=7)
    theirs, setting = min(zip(times[2:], towers, strict=True))
    yardstick = f"SigLIP 2's photo tower alone in transformers, on tensors ({setting})"
    for kind, time in zip(("small", "12-megapixel"), times[:2], strict=True):
        yield Ratio(f"A {kind} JPEG to its vector", time / COUNT, yardstick, theirs / COUNT, "at most 0.85×; aim 0.5×")


def explaining() -> Iterator[Ratio]:
    """The yardstick gives each of the default's four encoders the same photo or texts, as tensors, in one batch."""
    from transformers import BertModel, SiglipModel

    model, photos = eaan.load(), jpeg_photos()
    minilm, siglip = location_of(BUILT_IN["minilm"]), _siglip_folder()
    small, large, dinov2 = BertModel.from_pretrained(minilm), SiglipModel.from_pretrained(siglip), bare_dinov2(1)
    tokenizers = [Tokenizer.from_file(str(folder / "tokenizer.json")) for folder in (minilm, siglip)]
    tokenizers[0].enable_padding()
    unseen, caption, photo = iter(photos), "", load_photo(photos[0].path)

    def new_pair() -> None:
        nonlocal caption, photo
        live._texts.clear()  # so that no phrase is known from an earlier caption
        pair = next(unseen)
        caption, photo = pair.captions[0], load_photo(pair.path)
        model.explain(photo, caption)

    def outline() -> None:
        model.outlined(photo, model.explain(photo, caption))

    @torch.inference_mode()
    def bare() -> None:
        texts = [caption.lower(), *(span.text.lower() for span in noun_phrases(caption))]
        ids = [torch.tensor([one.ids for one in tokenizer.encode_batch(texts)]) for tokenizer in tokenizers]
        dinov2()
        small(input_ids=ids[0])
        large.vision_model(pixel_values=torch.randn(1, 3, 224, 224))
        large.text_model(input_ids=ids[1])

    def edit() -> None:
        model.explain(photo, f"{caption} Indeed.")

    new, outlined, theirs, edited = medians(new_pair, outline, bare, edit, repeats=15)
    yardstick = "the bare float32 encoders on the same inputs"
    yield Ratio("A new photo and caption, to the first maps", new, yardstick, theirs, "at most 0.3×; aim 0.2×")
    yield Ratio("Edit the caption, keeping its phrases", edited, "the same", theirs, "")
    yield Ratio("The outlines of all its phrases", outlined, "the first maps", new, "at most 1.5×; aim 0.7×")


def commands() -> Iterator[Ratio]:
    def process(*arguments: str | Path) -> Callable[[], object]:
        return partial(subprocess.run, [sys.executable, *map(str, arguments)], check=True, capture_output=True)

    np.save(stored := workspace() / "vectors.npy", np.random.default_rng(0).random((248, 768), dtype=np.float32))
    script = partial(process, "-P", Path(__file__).with_name("yardstick_script.py"), _siglip_folder())
    photo, text = camera_photos(1)[0], jpeg_photos()[0].captions[0]  # a true caption, whose phrases are outlined
    times = medians(
        process("-m", "eaan", "search", text),
        script("search", text, stored),
        process("-m", "eaan", "explain", photo, text),
        script("explain", text, photo),
        repeats=5,
    )
    for name, ours, theirs in zip(("search", "explain"), times[::2], times[1::2], strict=True):
        yardstick = "a script that does it with SigLIP 2 alone, in transformers"
        yield Ratio(f"`eaan {name}`, the whole process", ours, yardstick, theirs, "at most 0.5×; aim 0.25×")
