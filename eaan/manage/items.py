"""Everything that the workspace holds, as one kind of item: listed, measured and renamed alike."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from eaan.data.description import save_description
from eaan.data.download import SOURCES
from eaan.data.origin import retitle
from eaan.errors import EaanError
from eaan.explore.gallery import GALLERY, Gallery, list_galleries, open_gallery
from eaan.files import size_of
from eaan.home import workspace
from eaan.manifest import COPIES, Manifest
from eaan.workspace import jobs, registry
from eaan.workspace.datasets import find_dataset, list_datasets, source_of
from eaan.workspace.names import is_taken

KINDS = {  # and their plurals
    "run": "runs",
    "gallery": "galleries",
    "dataset": "datasets",
    "results": "results",
    "study": "studies",
    "upload": "uploads",
    "download": "downloads",
    "unpacked": "unpacked",
}
REGISTERED: dict[str, registry.Kind] = {noun: kind for kind, noun in registry.NOUNS.items()}


@dataclass(frozen=True)
class Item:
    kind: str
    name: str
    path: Path
    state: str = "ready"  # or "unfinished", "half removed", or that of the job that has not finished writing it

    def __str__(self) -> str:
        return f"the {'unpacked photos' if self.kind == 'unpacked' else self.kind} {self.name}"

    @property
    def built_in(self) -> bool:
        return registry.is_built_in(self.path)

    @property
    def is_copy(self) -> bool:
        """Whether it is a folder that we filled with copies of photos."""
        return self.kind in COPIES

    @property
    def manifests(self) -> list[Manifest]:
        if self.kind in REGISTERED:
            return registry.manifests(REGISTERED[self.kind], self.path)
        return [Manifest(self.path, self.kind)] if self.is_copy else []

    def kept(self) -> list[Path]:
        """An ablation's runs that the user has put to use have a name, and outlive it."""
        return list(registry.named("runs").values()) if self.kind == "results" else []

    def files(self) -> list[Path]:
        if self.kind == "dataset":
            return list(self.path.rglob("*")) if self.built_in else [self.path]
        kept = self.kept()
        return [file for manifest in self.manifests for file in manifest.files(kept)]

    def leftovers(self) -> list[Path]:
        """The hidden folders of a download or an unpacking that was cut short."""
        beside = [self.path.with_name(f".{self.path.name}.{ending}") for ending in ("zips", "partial")]
        inside = list(self.path.rglob(".*.partial")) if self.kind == "unpacked" else []
        return [folder for folder in (*beside, *inside) if self.is_copy and folder.is_dir()]

    def size(self) -> int:
        """In bytes."""
        if not self.is_copy:
            return size_of(self.files())
        unfinished = size_of(file for folder in self.leftovers() for file in folder.rglob("*"))
        return unfinished + (_size_of_copy(self, self.path.stat().st_mtime_ns) if self.path.exists() else 0)


@lru_cache(maxsize=256)
def _size_of_copy(item: Item, changed: int) -> int:
    return size_of(item.files())


def kind_named(word: str) -> str:
    for kind, plural in KINDS.items():
        if word.lower() in (kind, plural):
            return kind
    raise EaanError(f"{word!r} is not a kind of item. The kinds are: {', '.join(KINDS)}.")


def _candidates(kind: str) -> dict[str, Path]:
    if kind in REGISTERED:
        return jobs.with_unfinished(REGISTERED[kind]) | registry.named(REGISTERED[kind])
    if kind == "dataset":
        return list_datasets()
    if kind == "download":
        return {name: workspace() / "downloads" / name for name in SOURCES}
    folders = sorted((workspace() / "unpacked").glob("[!.]*"))
    return {folder.name: folder for folder in folders if re.search(r"-[0-9a-f]{12}$", folder.name)}


def is_written_by(item: Item, job: jobs.Job) -> bool:
    """A folder may hold items of several kinds."""
    return job.target == item.path and jobs.WRITES.get(job.kind, job.kind) == REGISTERED.get(item.kind, item.kind)


def is_finished(item: Item) -> bool:
    if item.kind in REGISTERED:
        return registry.holds(REGISTERED[item.kind], item.path)
    return item.path.exists() and all(manifest.is_whole for manifest in item.manifests)


def _state(item: Item, unfinished_jobs: list[jobs.Job]) -> str | None:
    """None where nothing of it is there."""
    if any(manifest.half_removed for manifest in item.manifests):
        return "half removed"
    if job := next((job for job in unfinished_jobs if is_written_by(item, job)), None):
        return job.state
    if is_finished(item):
        return "ready"
    with suppress(OSError):  # a folder that is barred
        return "unfinished" if item.files() or item.leftovers() else None
    return None


def list_items(*kinds: str) -> list[Item]:
    """The items of these kinds, or of all."""
    unfinished_jobs = [job for job in jobs.list_jobs() if job.state != "done"]
    items = [Item(kind, *named) for kind in map(kind_named, kinds or KINDS) for named in _candidates(kind).items()]
    return [replace(item, state=state) for item in items if (state := _state(item, unfinished_jobs))]


def find_item(kind: str, name: str) -> Item:
    """A listed item, by its name or its path."""
    items, path = list_items(kind := kind_named(kind)), Path(name).expanduser().resolve()
    at_path = next((item for item in items if item.path == path), None)
    if by_name := next((item for item in items if item.name == name), None):
        if kind == "dataset":
            find_dataset(name)
        elif at_path not in (None, by_name):
            registry.check_namesake(kind, name, by_name.path)
    if item := by_name or at_path:
        return item
    raise EaanError(f"There is no {kind} named {name!r}. There are: {', '.join(one.name for one in items) or 'none'}.")


def require_own(item: Item) -> None:
    """A page may hold an item that another tab has removed or renamed since."""
    if item.built_in:
        raise EaanError(f"{item.name} is built in, so it cannot be renamed or removed.")
    if not any((one.name, one.path) == (item.name, item.path) for one in list_items(item.kind)):
        raise EaanError(f"{item.name} has been removed or renamed meanwhile.")


def readable_galleries() -> dict[str, Gallery]:
    found = {}
    for name, folder in list_galleries().items():
        with suppress(EaanError):
            found[name] = open_gallery(folder)
    return found


def rename_item(item: Item, name: str) -> Item:
    require_own(item)
    if name == item.name:
        return item
    if item.kind == "dataset":
        return _rename_dataset(item, name)
    if item.kind not in REGISTERED:
        raise EaanError(f"{item.name} is named after its source, so it cannot be renamed.")
    registry.rename(REGISTERED[item.kind], registry.remember(REGISTERED[item.kind], item.path), name)
    if item.kind == "upload":
        Manifest(item.path, "upload").add({})  # an earlier release's files are known by the date of its title
        retitle(item.path, name)
    return Item(item.kind, name, item.path, item.state)


def _rename_dataset(item: Item, name: str) -> Item:
    """Its file is named after it, so galleries and jobs that point to the file must follow."""
    if is_taken(name, list_datasets()):
        raise EaanError(f"The name {name} is taken. Choose another.")
    readers = [job for job in jobs.list_jobs() if item.path in job.datasets]
    if any(job.state == "running" for job in readers):
        raise EaanError(f"A running job reads {item.name}. Rename it when the job has ended.")
    if not source_of(item.path).exists():
        raise EaanError(f"The photos of {item.name} are no longer in {source_of(item.path)}.")
    file = save_description(name, item.path)
    for gallery in readable_galleries().values():
        if gallery.source == item.path:
            gallery.info.model_copy(update={"source": file}).write(gallery.folder / GALLERY)
    for job in readers:
        job.arguments = [str(file) if word in (str(item.path), item.name) else word for word in job.arguments]
        job.datasets = [file if path == item.path else path for path in job.datasets]
        job.save()
    item.path.unlink()
    return Item(item.kind, name, file)
