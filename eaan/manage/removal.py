"""Removing an item: what depends on it, and deleting what we wrote and nothing else."""

import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from eaan.data.origin import origin_of
from eaan.encoders.cache_space import trim
from eaan.errors import EaanError
from eaan.explore.gallery import own_folder
from eaan.files import file_digest, remove_listed, size_of
from eaan.manage.items import REGISTERED, Item, is_finished, is_written_by, list_items, readable_galleries, require_own
from eaan.manifest import Manifest
from eaan.workspace import jobs, registry
from eaan.workspace.datasets import source_of
from eaan.workspace.parents import keep_parent
from eaan.workspace.results import RESULTS, Results, list_results
from eaan.workspace.runs import CONFIG, WEIGHTS, RunConfig, list_runs, open_run

_YOURS_STAY = "Files that you added or changed there stay."


@dataclass(frozen=True)
class Dependent:
    kind: str
    name: str
    effect: str  # what the removal does to it

    def __str__(self) -> str:
        return f"The {self.kind} {self.name} {self.effect}."


@dataclass
class Removal:
    """What removing an item would do."""

    item: Item
    inner: list[Item] = field(default_factory=list)  # items that go with it
    vectors: list[Path] = field(default_factory=list)  # files of galleries that only its weights could use
    stopped: list[Path] = field(default_factory=list)  # the targets of running jobs that write or read it
    children: list[tuple[Path, Path]] = field(default_factory=list)  # unfinished fine-tunes, each with its parent
    dependents: list[Dependent] = field(default_factory=list)

    def size(self) -> int:
        copies = sum(one.size() for one in self.inner if one.is_copy)  # a study's size counts its winners
        return self.item.size() + copies + size_of(self.vectors)

    def scope(self) -> str:
        if self.item.kind == "dataset":
            return f"This forgets its name and choices. The photos in {source_of(self.item.path)} stay."
        if self.item.is_copy:
            return f"This deletes the workspace's copy of the photos, in {self.item.path}. {_YOURS_STAY}"
        return f"This deletes its files in {self.item.path}. {_YOURS_STAY}"


def plan_removal(item: Item) -> Removal:
    require_own(item)
    removal = Removal(item)
    if item.kind == "study":
        removal.inner = [run for run in list_items("run") if run.path.parent == item.path / "winners"]
    elif item.kind in ("upload", "download"):
        unpacked = [(one, origin_of(one.path).source) for one in list_items("unpacked")]
        removal.inner = [one for one, source in unpacked if source and source.is_relative_to(item.path)]
    removal.dependents += [Dependent(one.kind, one.name, "is removed with it") for one in removal.inner]
    if item.kind in ("run", "study"):
        _add_users_of_weights(removal)
    elif item.is_copy or item.kind == "dataset":
        _add_users_of_photos(removal)
    _add_jobs(removal)
    return removal


def _is_read_by(item: Item, job: jobs.Job) -> bool:
    if item.kind in ("run", "study"):
        return any(item.path in (run, run.parent.parent if item.kind == "study" else None) for run in job.runs)
    if item.kind == "dataset":
        return item.path in job.datasets
    folder = origin_of(item.path).source or item.path
    return item.is_copy and any(dataset.is_relative_to(folder) for dataset in job.datasets)


def _add_jobs(removal: Removal) -> None:
    item, children = removal.item, [child for child, _ in removal.children]
    for job in jobs.list_jobs():
        own, running = is_written_by(item, job), job.state == "running"
        if job.state == "done" or not (own or _is_read_by(item, job)):
            continue
        effects = ["is stopped"] if running else []
        if not (own or job.target in children or item.kind == "unpacked"):
            effects.append("cannot be resumed without it")
        if running:
            removal.stopped.append(job.target)
        if effects:
            removal.dependents.append(Dependent("job", f"{job.kind} {job.name}", ", and ".join(effects)))


def _identity(run: Path) -> str:
    try:
        return open_run(run).digest
    except EaanError:  # a damaged run can be removed too
        return file_digest(run / WEIGHTS)


def _add_users_of_weights(removal: Removal) -> None:
    going, runs = {item.path for item in (removal.item, *removal.inner)}, list_runs()
    digests = {folder: _identity(folder) for folder in runs.values()}
    weights = {digests[folder] for folder in going & digests.keys()}
    unused = weights - {digest for folder, digest in digests.items() if folder not in going}  # a copy has the same
    for name, gallery in readable_galleries().items():
        written = Manifest(own_folder(gallery).resolve(), "gallery").files()
        if files := [file for file in written if any(digest in file.name for digest in unused)]:
            removal.vectors += files
            removal.dependents.append(Dependent("gallery", name, "loses the vectors made with it"))
    for name, folder in list_results().items():
        with suppress(EaanError):
            if any(unused.intersection(row.weights) for row in Results.read(folder / RESULTS).rows):
                removal.dependents.append(Dependent("results", name, "keep its scores, which cannot be measured again"))
    parents = {digests[folder]: folder for folder in going & digests.keys()}
    for name, folder in registry.named("runs").items():
        with suppress(EaanError):
            parent = RunConfig.read(folder / CONFIG).parent
            if not parent or parent.digest not in weights or folder in going:
                continue
            if folder in digests:
                removal.dependents.append(Dependent("run", name, "was fine-tuned from it, and keeps working"))
            else:
                removal.children.append((folder, parents[parent.digest]))
                removal.dependents.append(Dependent("run", name, "is being fine-tuned from it, and can still resume"))
    for study in list_items("study"):
        if removal.item.path.parent == study.path / "winners":
            removal.dependents.append(Dependent("study", study.name, "loses this winner, and keeps its score"))


def _add_users_of_photos(removal: Removal) -> None:
    item = removal.item
    source = origin_of(item.path).source if item.kind == "unpacked" else None
    if item.is_copy and not source:
        for dataset in list_items("dataset"):
            if source_of(dataset.path).is_relative_to(item.path):
                removal.dependents.append(Dependent("dataset", dataset.name, "loses its photos"))
    for name, gallery in readable_galleries().items():
        if gallery.source == item.path and not item.is_copy:
            removal.dependents.append(Dependent("gallery", name, "reads it, and will need another source"))
        elif (root := (gallery.folder / gallery.info.root).resolve()) == source:
            removal.dependents.append(Dependent("gallery", name, "has no photos until its dataset is read again"))
        elif root.is_relative_to(item.path):
            removal.dependents.append(Dependent("gallery", name, "loses its photos"))


def remove(removal: Removal) -> int:
    """Returns the bytes freed."""
    require_own(removal.item)
    if removal.item.kind in REGISTERED:
        registry.remember(REGISTERED[removal.item.kind], removal.item.path)  # so that half of it would still be listed
    for target in removal.stopped:
        jobs.stop_job(target)
    for child, parent in removal.children:
        keep_parent(child, parent)
    freed = size_of(removal.vectors) + sum(_remove_item(item) for item in (removal.item, *removal.inner))
    for file in removal.vectors:
        file.unlink(missing_ok=True)
    return freed + trim()


def _remove_item(item: Item) -> int:
    freed = 0
    if item.kind == "dataset":
        freed = item.size()
        item.path.unlink()
    for manifest in item.manifests:
        if manifest.file.exists() or manifest.files():
            freed += remove_listed(manifest, item.kept())
    for folder in item.leftovers():
        freed += size_of(folder.rglob("*"))
        shutil.rmtree(folder)
    if item.manifests and is_finished(item):  # the user's files would pass for the item
        item.manifests[0].withdraw()
    if any(is_written_by(item, job) for job in jobs.list_jobs(orphans=True)):
        jobs.forget_job(item.path)
    if item.kind in REGISTERED:
        registry.forget(REGISTERED[item.kind], item.path)
    return freed
