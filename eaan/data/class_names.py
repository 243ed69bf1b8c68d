"""Class names as text, for photos that have labels and no captions."""

from dataclasses import replace

from eaan.data.dataset import Dataset, Photo


def class_text(*labels: str) -> str:
    """What a model reads for a class, in training and in scoring alike. It is CLIP's usual prompt."""
    return "a photo of a " + ", ".join(label.replace("_", " ") for label in labels)


def has_class_text(photo: Photo) -> bool:
    return photo.captions == (class_text(*photo.labels),)


def with_class_text(dataset: Dataset) -> Dataset:
    """Where most labelled photos lack a caption, as in class folders, each of those gets its class as one."""
    labelled = [photo for photo in dataset.photos if photo.labels]
    if sum(not photo.captions for photo in labelled) <= len(labelled) / 2:
        return dataset
    photos = (
        replace(photo, captions=(class_text(*photo.labels),)) if photo.labels and not photo.captions else photo
        for photo in dataset.photos
    )
    return replace(dataset, photos=tuple(photos))
