"""Fine-tuning on a second specialist set, as class folders: `python -m benchmarks.fashion FOLDER --out FOLDER`.

The first folder holds Fashion-MNIST's four files (Xiao, Rasul and Vollgraf 2017). A garment's mask is its silhouette.
"""

import gzip
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image
from scipy import ndimage

import eaan
from benchmarks import adapted_outlines
from benchmarks.adapting import report
from eaan.data.dataset import Photo, Split
from eaan.data.photos import load_photo
from eaan.data.reading import read_dataset

CLASSES = ("t-shirt", "trousers", "pullover", "dress", "coat", "sandal", "shirt", "sneaker", "bag", "ankle boot")
SPLITS = {"train": ("train", slice(500)), "val": ("train", slice(500, 600)), "test": ("t10k", slice(300))}
OUTLINED, BLACK = 100, 12


def write_folders(source: Path, folder: Path) -> None:
    for split, (part, rows) in SPLITS.items():
        pixels, labels = (
            np.frombuffer(gzip.decompress((source / f"{part}-{name}-ubyte.gz").read_bytes()), np.uint8, offset=header)
            for name, header in (("images-idx3", 16), ("labels-idx1", 8))
        )
        for number, (photo, label) in enumerate(zip(pixels.reshape(-1, 28, 28)[rows], labels[rows], strict=True)):
            file = folder / split / CLASSES[label] / f"{number}.png"
            file.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(photo).save(file)


def silhouette(photo: Photo) -> adapted_outlines.Target:
    pixels = load_photo(photo.path)
    mask = ndimage.binary_fill_holes(np.asarray(pixels)[..., 0] > BLACK)
    return adapted_outlines.Target(pixels, photo.labels[0], mask)


def main(source: Path, out: Annotated[Path, typer.Option()], split: Split = "test") -> None:
    write_folders(source, out / "photos")
    data = read_dataset(out / "photos")
    run, photos = eaan.train(data, out / "run", start="default"), data.split(split)
    report(f"{len(data.split('train'))} photos", run, photos)
    some = sorted(photos, key=lambda photo: photo.digest)[:OUTLINED]
    adapted_outlines.report("Garments", run, [silhouette(photo) for photo in some])
    adapted_outlines.report_found(run, some)


if __name__ == "__main__":
    typer.run(main)
