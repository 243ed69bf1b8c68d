"""Captions and tags from the photos' metadata, for a dataset that has no other text."""

from dataclasses import replace

from eaan.data.captions import MAX_CHARACTERS, clean_caption
from eaan.data.dataset import Photo
from eaan.data.source.embedded import Metadata, is_boilerplate, xmp_metadata
from eaan.data.source.folder import Folder
from eaan.errors import EaanError


def described(folder: Folder, photos: list[Photo], embedded: dict[str, Metadata]) -> list[Photo]:
    if any(photo.captions for photo in photos):
        if tagged := [photo.id for photo in photos if "keywords" in embedded[photo.id] and not photo.tags]:
            folder.note("Keywords in the photos' metadata were not read, since other files give the text", *tagged)
        return photos
    wants_tags = "tags" not in folder.options.columns and not any(photo.tags for photo in photos)
    result = []
    for photo in photos:
        sources = [_beside(folder, photo.id), embedded[photo.id]]  # editors keep the `.xmp` file the newer
        if caption := _caption(folder, photo.id, sources):
            photo = replace(photo, captions=(caption,))
        keywords = next((source["keywords"] for source in sources if "keywords" in source), [])
        if keywords and wants_tags:
            photo = replace(photo, tags=tuple(dict.fromkeys(filter(None, map(_cleaned, keywords)))))
            folder.note("The keywords in the photos' metadata were taken as tags", photo.id)
        result.append(photo)
    return result


def _caption(folder: Folder, photo: str, sources: list[Metadata]) -> str:
    for field in ("description", "title"):
        for text in (_cleaned(text) for source in sources for text in source.get(field, ())):
            if not is_boilerplate(text):
                folder.note(f"The {field}s in the photos' metadata were taken as captions", photo)
                return text
            folder.note("Text that cameras and programs write into metadata was not taken as a caption", repr(text))
    return ""


def _beside(folder: Folder, photo: str) -> Metadata:
    for file in folder.companions.get(photo, ()):
        if file.lower().endswith(".xmp"):
            try:
                return xmp_metadata("\n".join(line for _, line in folder.lines(file)))
            except EaanError as error:
                folder.skip(file, f"{error} The photo was kept without it.")
    return {}


def _cleaned(text: str) -> str:
    return clean_caption(text[:MAX_CHARACTERS])
