"""From a path to a dataset."""

import os
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from eaan.data.assembly.assembling import Located, assemble, labelled_by_folder, photos_of
from eaan.data.assembly.entries import Entry, locate
from eaan.data.dataset import Dataset
from eaan.data.description import open_description, save_description, saved_datasets
from eaan.data.formats import unsupported
from eaan.data.layouts import coco, flickr, imageclef, mirflickr, nuswide, sidecar, snap, table, voc, yolo
from eaan.data.options import ROLES, ChoiceError, ReadOptions
from eaan.data.origin import origin_of
from eaan.data.photos import FORMATS, is_photo
from eaan.data.source.folder import Folder, Unfit
from eaan.data.source.names import some
from eaan.errors import EaanError
from eaan.home import workspace
from eaan.progress import Progress, quiet

__all__ = ["LAYOUTS", "ROLES", "ReadOptions", "read_dataset", "save_description", "saved_datasets"]


def _every_photo(folder: Folder) -> list[Entry]:
    return [Entry(photo, photo) for photo in folder.photos]


LAYOUTS: dict[str, Callable[[Folder], list[Entry]]] = {  # the first that gives entries is used
    "snap": snap.read,
    "coco": coco.read,
    "flickr": flickr.read,
    "nus-wide": nuswide.read,
    "imageclef": imageclef.read,
    "mirflickr": mirflickr.read,
    "voc": voc.read,
    "table": table.read,
    "yolo": yolo.read,
    "sidecar": sidecar.read,
    "classes": _every_photo,
    "photos": _every_photo,
}


def read_dataset(path: str | Path, options: ReadOptions | None = None, progress: Progress = quiet) -> Dataset:
    """Read a folder, a table or annotation file, or a saved description."""
    name, folder = open_folder(path, options, progress)
    layout, located = read_layout(folder)
    if folder.options.columns and not folder.columns:
        raise EaanError(f"Columns can be chosen for a table only, and {name} has the layout {layout!r}.")
    photos = photos_of(folder, located, progress)
    if not photos:
        raise EaanError(f"{name} has no usable photo. {_cause(folder, layout)}")
    lists_only = layout == "table" and folder.columns and not folder.columns[1]["caption"]
    if (layout in ("sidecar", "classes") or lists_only) and not any(photo.labels for photo in photos):
        photos = photos if "labels" in folder.options.columns else labelled_by_folder(folder, photos)
    if layout == "classes" and not any(photo.labels for photo in photos):
        layout = "photos"
    return assemble(folder, name, layout, photos, located, progress)


def read_layout(folder: Folder) -> tuple[str, Located]:
    """The first layout that fits. If it has no captions, they may come from a table or from the photos' own files."""
    asked = folder.options.layout
    if asked and asked not in LAYOUTS:
        raise ChoiceError(f"{asked!r} is not a layout. The layouts are: {', '.join(LAYOUTS)}.", "layout", [*LAYOUTS])
    for layout in [asked] if asked else LAYOUTS:
        if entries := LAYOUTS[layout](draft := folder.draft()):
            folder.keep(draft)
            break
    if folder.chosen and folder.chosen not in folder.read and (folder.chosen in folder.failures or not asked):
        raise folder.failures.get(folder.chosen) or EaanError(f"{folder.chosen} holds no annotations of photos.")
    folder.settled |= folder.read
    untried = list(LAYOUTS)[list(LAYOUTS).index(layout) + 1 :]
    if layout == "yolo" and folder.chosen:  # `data.yaml` stands for its whole folder
        folder.chosen, untried = None, ["table", *untried]
    if not entries or (not asked and layout == "classes"):
        _raise_for_evident_failure(folder, bool(entries))
    located = locate(folder, entries)
    for other in (other for other in untried if other in ("table", "sidecar")):
        if folder.options.seeks_captions and not any(entry.captions for group in located.values() for entry in group):
            with suppress(ChoiceError):
                found = locate(draft := folder.draft(), LAYOUTS[other](draft))
                if any(entry.captions for group in found.values() for entry in group):
                    folder.keep(draft)
                    located = {photo: group + found.get(photo, []) for photo, group in located.items()}
    return layout, located


def open_folder(path: str | Path, options: ReadOptions | None, progress: Progress = quiet) -> tuple[str, Folder]:
    """The dataset's name and its files."""
    path, options, name = Path(path).expanduser().absolute(), options or ReadOptions(), ""
    if description := open_description(path):
        path, options, name = description.path, description.options_with(options), description.name
    if not path.exists():
        raise EaanError(f"{path} does not exist. Give a folder of photos, or its table.")
    root = (path if path.is_dir() else path.parent).resolve()
    uploads = workspace() / "uploads"
    if path.is_relative_to(uploads) or root.is_relative_to(uploads.resolve()):
        if uploads.resolve() not in root.parents:
            raise EaanError(f"{path.name} is not inside one upload. Give the folder of a single upload.")
        options = options.model_copy(update={"confined": True})
        name = name or (origin_of(root).title if root.parent == uploads.resolve() else "")
    if path.is_dir():
        folder = Folder(root, options.table, options, progress)
        if options.table and options.table not in folder.others:
            raise ChoiceError(f"{root.name} holds no file {options.table}.", "table", table.candidates(folder))
        return name or root.name, folder
    if kind := unsupported(path.name):
        raise EaanError(kind.refusal(path.name))
    if is_photo(path.name):
        raise EaanError(f"{path.name} is a single photo. Give a folder of photos, or its table.")
    if options.confined and not path.resolve().is_relative_to(root):
        raise EaanError(f"{path.name} is a link to a place outside the dataset's folder.")
    if yolo.is_settings(path.name) and not options.confined and (named := yolo.root_of(path)) != root:
        folder = Folder(named, Path(os.path.relpath(root / path.name, named)).as_posix(), options, progress)
        folder.others = sorted({*folder.others, str(folder.chosen)})
        return name or named.name, folder
    folder = Folder(root, path.name, options, progress)
    beside_photos = re.search(r"annotation|caption|meta|text|xml|imagelist", root.name, re.IGNORECASE)
    if beside_photos and not folder.photos and not options.confined:  # as COCO's `annotations` folder is
        folder = Folder(root.parent, f"{root.name}/{path.name}", options, progress)
    return name or folder.root.name, folder


def _raise_for_evident_failure(folder: Folder, has_photos: bool) -> None:
    """Nothing gave annotations. If a file that could not be read was plainly meant to, its error is the answer."""
    for file, error in folder.failures.items():
        words = re.findall(r"\w[\w.()+-]{0,200}\.\w{3,4}", folder.opening(file)[:20_000])
        meant = re.search(r"(?i)(caption|metadata|instances_)[^/]*$", file) or any(map(folder.names.has, words))
        if (meant or folder.options.columns) and not isinstance(error, Unfit):
            raise error
    if not has_photos and folder.failures and not folder.names.unsupported:
        raise next(iter(folder.failures.values()))


def _cause(folder: Folder, layout: str) -> str:
    skipped = [skip for skip in folder.skipped if not skip.reason.startswith("No row")]
    if not skipped:
        return f"Read with the layout {layout!r}, it lists none." if folder.photos else _instead_of_photos(folder)
    endings = Counter(skip.reason[-12:] for skip in skipped)  # reasons begin with the file's name
    usual = max(skipped, key=lambda skip: endings[skip.reason[-12:]])
    has_pictures = folder.photos or folder.names.unsupported
    hint = "" if has_pictures else " Put the photos in the same folder, or in a folder inside it."
    return f"{len(skipped):,} skipped, such as {usual.where}: {usual.reason}{hint}"


def _instead_of_photos(folder: Folder) -> str:
    """What a folder without photos holds."""
    kinds = {file: kind for file in folder.others if (kind := unsupported(file))}
    if kinds:
        usual, count = Counter(kinds.values()).most_common(1)[0]
        first = next(file for file, kind in kinds.items() if kind == usual)
        return usual.refusal(first) + (f" The same goes for {count - 1:,} more." if count > 1 else "")
    if files := [file for file in folder.others if file not in folder.read and not folder.is_plain_document(file)]:
        suffixes = Counter(Path(file).suffix.lower() or "no extension" for file in files)
        kinds_held = some([suffix for suffix, _ in suffixes.most_common()])
        return f"Its files are of unsupported kinds ({kinds_held}). Photos may be {', '.join(FORMATS)}."
    return " ".join(["It holds no photo files.", *folder.notes])
