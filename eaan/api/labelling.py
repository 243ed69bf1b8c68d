"""`eaan.label`."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import softmax

from eaan.api.arguments import RunLike, datasets_of, run_of
from eaan.data.assembly.inspection import decode_unchanged
from eaan.data.captions import clean_caption
from eaan.data.class_names import class_text
from eaan.data.dataset import Dataset
from eaan.errors import EaanError
from eaan.explore import encoding
from eaan.explore.gallery import can_compare, list_galleries, open_embedded, open_gallery
from eaan.explore.probing import label_list
from eaan.explore.sources import table_with_pictures
from eaan.metrics.retrieval import unit
from eaan.progress import Progress, quiet
from eaan.workspace.runs import Run

MAX_LABELS = 1000


def label(
    data: str | Path | Dataset,
    labels: str | Sequence[str],
    *,
    run: RunLike = "default",
    trust_code: bool = False,
    progress: Progress = quiet,
) -> pd.DataFrame:
    """Sort photos into classes by their names alone. A row has `file_name`, `label`, `score` and `score:EACH_LABEL`.

    A photo's scores are shares among these labels, and add up to 1 even if none of them is in it.
    """
    names, opened = label_names(labels), run_of(run, trust_code)
    if not can_compare(opened, "photo", "text"):
        raise EaanError(f"The run {opened.name} cannot compare a text with a photo. Choose another with --run.")
    (dataset,) = datasets_of([data], progress)
    model, known = encoding.load_model(opened, progress), _stored_vectors(dataset, opened)
    new = list({photo.picture: photo for photo in dataset.photos if photo.picture not in known}.values())
    for batch, images in encoding.batches(new, decode_unchanged, progress, "Encoding photos"):
        vectors = encoding.embed_photos(model, images, [""] * len(images))["photo"]
        known.update(zip([photo.picture for photo in new[batch]], vectors, strict=True))
    photos = np.array([known[photo.picture] for photo in dataset.photos], dtype=np.float32)
    cosines = unit(photos) @ unit(model.embed_texts([class_text(name) for name in names])).T
    scores = softmax(cosines.astype(float) / model.network.temperature, axis=1).round(4)
    best = {"label": np.array(names)[cosines.argmax(1)], "score": scores.max(1)}
    each = {f"score:{name}": column for name, column in zip(names, scores.T, strict=True)}
    return pd.DataFrame({"file_name": [photo.id for photo in dataset.photos]} | best | each)


def label_names(labels: str | Sequence[str]) -> list[str]:
    """One text is split at its commas."""
    if isinstance(labels, str):
        names = label_list(labels, MAX_LABELS)
    else:
        names = [name for name in dict.fromkeys(clean_caption(str(name)) for name in labels) if name]
    if not 2 <= len(names) <= MAX_LABELS:
        raise EaanError(f"Give from 2 to {MAX_LABELS:,} different labels, such as: forest, harbour, runway.")
    return names


def _stored_vectors(dataset: Dataset, run: Run) -> dict[str, np.ndarray]:
    """By picture, from the galleries of the same folder, so that another list of labels encodes no photo."""
    known: dict[str, np.ndarray] = {}
    for folder in list_galleries().values():
        with suppress(EaanError):
            gallery = open_gallery(folder)
            if gallery.root == dataset.root.resolve():
                embedded = open_embedded(gallery, run)
                rows = np.flatnonzero(embedded.present("photo"))
                pictures = table_with_pictures(gallery, dataset)["picture"].iloc[rows]
                known.update(zip(pictures, embedded.vectors_of("photo", rows), strict=True))
    return known
