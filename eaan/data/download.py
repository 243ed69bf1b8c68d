"""Public datasets, fetched from their official host and checked before they are unpacked."""

import re
import shutil
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path

import pooch

from eaan.data.archive import unpack, zip_members
from eaan.data.description import save_description
from eaan.errors import EaanError, NotOurs
from eaan.files import locked
from eaan.home import workspace
from eaan.manifest import Manifest
from eaan.progress import Progress, quiet

pooch.get_logger().setLevel("WARNING")  # `progress` reports instead


@dataclass(frozen=True)
class Archive:
    path: str  # on the host
    size: int
    sha256: str
    keep: str  # an expression for the members to unpack


@dataclass(frozen=True)
class Source:
    host: str
    terms: str
    size: str
    archives: tuple[Archive, ...]


# Sizes and checksums are those of TensorFlow Datasets' url_checksums/coco.txt. See docs/data.md.
SOURCES = {
    "coco-val2017": Source(
        host="http://images.cocodataset.org",
        terms=(
            "COCO's annotations belong to the COCO Consortium and are licensed under Creative Commons "
            "Attribution 4.0. The Consortium does not own the photos: their use must follow Flickr's terms "
            "of use, and you are responsible for it. See https://cocodataset.org/#termsofuse."
        ),
        size="5,000 photos; 1.1 GB to download, and about 2 GB of disk while it is unpacked",
        archives=(
            Archive(
                "annotations/annotations_trainval2017.zip",
                252_907_541,
                "113a836d90195ee1f884e704da6304dfaaecff1f023f49b6ca93c4aaae470268",
                r"annotations/(captions|instances)_val2017\.json",
            ),
            Archive(
                "zips/val2017.zip",
                815_585_330,
                "4f7e2ccb2866ec5041993c9cf2a952bbed69647b115d0f74da7ce8f4bef82f05",
                r"val2017/\d+\.jpg",
            ),
        ),
    )
}


def is_downloaded(name: str) -> bool:
    return Manifest(workspace() / "downloads" / name, "download").is_whole


def get_dataset(name: str, progress: Progress = quiet, base_url: str | None = None) -> Path:
    """Return the dataset's folder, after fetching it if need be. `base_url` names a mirror of the host."""
    if name not in SOURCES:
        raise EaanError(f"{name!r} is not a dataset that can be fetched. Choose from: {', '.join(SOURCES)}.")
    source, target = SOURCES[name], workspace() / "downloads" / name
    zips = target.with_name(f".{name}.zips")  # a finished zip outlives a failure of the next one
    if not is_downloaded(name):
        with locked(zips), ExitStack() as stack:
            members = []
            for archive in source.archives:
                file = _fetch((base_url or source.host).rstrip("/"), archive, zips, progress)
                listed = zip_members(file.name, stack.enter_context(file.open("rb")))
                members += [m for m in listed if re.fullmatch(archive.keep, "/".join(m.parts))]
            unpack(members, target, "download", progress)
        shutil.rmtree(zips, ignore_errors=True)
    with suppress(NotOurs):  # it is saved already
        save_description(name, target)
    return target


def _fetch(host: str, archive: Archive, folder: Path, progress: Progress) -> Path:
    url, name = f"{host}/{archive.path}", Path(archive.path).name
    bar = _Bar(f"Downloading {name}", archive.size, progress)
    downloader = pooch.HTTPDownloader(progressbar=bar, chunk_size=1 << 18, timeout=60)
    try:
        return Path(pooch.retrieve(url, f"sha256:{archive.sha256}", name, folder, downloader=downloader))
    except EaanError:
        raise
    except OSError as error:  # which the errors of `requests` are too
        raise EaanError(
            f"{url} could not be downloaded: {error}. Check the connection and the disk, and try again."
        ) from None
    except ValueError:
        raise EaanError(
            f"{url} does not have the expected SHA-256 checksum, so it was discarded. "
            "Try again; if it fails again, the host or a proxy is sending another file."
        ) from None


@dataclass
class _Bar:
    """The part of tqdm's interface that pooch calls."""

    stage: str
    size: int
    progress: Progress
    done: int = 0
    total: int = 0

    def update(self, count: int) -> None:
        self.done += count
        self.progress(self.stage, min(self.done, self.size), self.size)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass
