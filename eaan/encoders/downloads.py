"""Files from the model hub, through its own client: with progress, a bound on waiting, and plain errors."""

import os
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import huggingface_hub as hub
from huggingface_hub import constants
from tqdm import tqdm

from eaan.errors import EaanError
from eaan.progress import Progress, quiet

_SILENCE_SECONDS = 60
_TRIES = 6  # of the client, for a file that stops arriving
_REFUSALS = {
    401: "There is no such model, or it is private. Check its name, or log in with: hf auth login",
    403: "Check its name. If the model is gated, accept its terms on the hub, and log in with: hf auth login",
    404: "It has no such model, revision or file. Check the name.",
    429: "It has had too many requests from here. Try again in a few minutes, or log in with: hf auth login",
}


class HubFiles(NamedTuple):
    """Some files of one commit of a repository."""

    repository: str
    revision: str
    names: tuple[str, ...]
    title: str


def missing(wanted: Iterable[HubFiles]) -> list[HubFiles]:
    """The files that are not on disk, with one entry for each repository. This uses no network."""
    absent: dict[tuple[str, str], HubFiles] = {}
    for files in wanted:
        key = files.repository, files.revision
        names = absent[key].names if key in absent else ()
        names += tuple(name for name in files.names if name not in names and not _cached(files, name))
        if names:
            absent[key] = files._replace(names=names)
    return list(absent.values())


def fetch(files: HubFiles, progress: Progress = quiet) -> Path:
    """The folder that holds these files. They need the network only once."""
    fetch_all([files], progress)
    name = files.names[0]
    path = _cached(files, name)
    assert path
    return path.parents[name.count("/")]


def fetch_all(wanted: Iterable[HubFiles], progress: Progress = quiet) -> None:
    """Download what is missing, the smallest model first. Progress goes to standard error if nobody else shows it."""
    described = {files: _describe(files) for files in missing(wanted)}
    sizes = {files: sum(file.size or 0 for file in found) for files, found in described.items()}
    queue = sorted(sizes, key=sizes.__getitem__)
    meter = _Meter(sum(sizes.values()), progress)
    if meter.total_megabytes > 1:  # not for a look at a model's configuration
        titles = ", ".join(files.title for files in queue)
        notice = f"Downloading {titles} ({meter.total_megabytes:,} MB) to {constants.HF_HUB_CACHE}. This happens once."
        print(notice, file=sys.stderr)
    for files in queue:
        meter.begin(f"Downloading {files.title} (MB)")
        with _errors_named(files.title, files.repository), _client_settings():
            for name in files.names:
                hub.hf_hub_download(files.repository, name, revision=files.revision, tqdm_class=_bar_for(meter.add))
        meter.end(sizes[files])
        _remove_abandoned(described[files])


def list_repository(repository: str, revision: str | None = None) -> tuple[str, list[str]]:
    """The exact commit and its files' names. Where the hub does not give them, a copy on disk does."""
    try:
        with _errors_named(repository, repository):
            info = hub.model_info(repository, revision=revision, timeout=_silence_seconds())
    except EaanError:
        copy = _list_copy(repository, revision)
        if copy is None:
            raise
        return copy
    return str(info.sha), [file.rfilename for file in info.siblings or ()]


def _list_copy(repository: str, revision: str | None) -> tuple[str, list[str]] | None:
    if not Path(constants.HF_HUB_CACHE).is_dir():
        return None
    cache = hub.scan_cache_dir(constants.HF_HUB_CACHE)
    repositories = [one for one in cache.repos if (one.repo_type, one.repo_id) == ("model", repository)]
    copies = [copy for one in repositories for copy in one.revisions if copy.files]
    if revision:
        copies = [copy for copy in copies if revision == copy.commit_hash or revision in copy.refs]
    else:  # what was fetched by its commit, as all of ours is, names no branch
        copies = [copy for copy in copies if "main" in copy.refs or not copy.refs]
    if not copies:
        return None
    copy = max(copies, key=lambda one: one.last_modified)
    return copy.commit_hash, sorted(file.file_path.relative_to(copy.snapshot_path).as_posix() for file in copy.files)


def _cached(files: HubFiles, name: str) -> Path | None:
    found = hub.try_to_load_from_cache(files.repository, name, revision=files.revision)
    return Path(found) if isinstance(found, str) else None


def _describe(files: HubFiles) -> list["hub.HfFileMetadata"]:
    """Each file's size. Unlike a download, which the client tries again for minutes, this is refused at once."""
    timeout = _silence_seconds()
    with _errors_named(files.title, files.repository):
        urls = [hub.hf_hub_url(files.repository, name, revision=files.revision) for name in files.names]
        return [hub.get_hf_file_metadata(url, timeout=timeout) for url in urls]


def _remove_abandoned(finished: list["hub.HfFileMetadata"]) -> None:
    """A stopped download leaves a part of its file behind, which the client never uses again."""
    etags = tuple(file.etag for file in finished if file.etag)
    for part in hub.scan_cache_dir(constants.HF_HUB_CACHE).incomplete_files:
        if part.file_path.name.startswith(etags):
            with suppress(OSError):
                part.file_path.unlink()


class _Meter:
    """Bytes in, megabytes out."""

    def __init__(self, total_bytes: int, progress: Progress) -> None:
        self.total_megabytes, self.progress = max(1, round(total_bytes / 1e6)), progress
        self.stage, self.finished_bytes, self.arrived_bytes = "", 0, 0
        self.printed_at = time.monotonic()

    def begin(self, stage: str) -> None:
        self.stage = stage
        self.add(0)

    def add(self, size: int) -> None:
        self.arrived_bytes += size
        done = round((self.finished_bytes + self.arrived_bytes) / 1e6)
        self.progress(self.stage, done, self.total_megabytes)
        if self.progress is quiet and time.monotonic() - self.printed_at > 5:
            self.printed_at = time.monotonic()
            print(f"Downloaded {done:,} of {self.total_megabytes:,} MB", file=sys.stderr)

    def end(self, size: int) -> None:
        """Count a model in full, though another process may have fetched some of it."""
        self.finished_bytes, self.arrived_bytes = self.finished_bytes + size, 0
        self.add(0)


def _bar_for(count: Callable[[int], None]) -> Any:
    """The client reports to a class of progress bar."""

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(disable=True)

        def update(self, n: float | None = 1) -> None:
            count(int(n or 0))

    return Bar


def _silence_seconds() -> int:
    value = os.environ.get("EAAN_DOWNLOAD_TIMEOUT") or str(_SILENCE_SECONDS)
    if not value.isdecimal() or int(value) < 1:
        raise EaanError(f"EAAN_DOWNLOAD_TIMEOUT is {value!r}. Set it to a whole number of seconds, or unset it.")
    return int(value)


@contextmanager
def _client_settings() -> Iterator[None]:
    """The client takes these from its constants alone. They are put back, since a user's program may use it too."""
    ours = {
        "HF_HUB_DISABLE_XET": True,  # plain HTTP has a timeout, and goes on from the same byte
        "HF_HUB_ETAG_TIMEOUT": _silence_seconds(),
        "HF_HUB_DOWNLOAD_TIMEOUT": _silence_seconds() / _TRIES,
        "DOWNLOAD_CHUNK_SIZE": 2**16,  # a dropped connection loses a chunk, of 10 MB by default
    }
    theirs = {name: getattr(constants, name) for name in ours}
    vars(constants).update(ours)
    try:
        yield
    finally:
        vars(constants).update(theirs)


@contextmanager
def _errors_named(title: str, repository: str) -> Iterator[None]:
    try:
        yield
    except EaanError:
        raise
    except Exception as error:  # the client raises its HTTP library's errors too
        model = title if title == repository else f"{title} ({repository})"
        raise EaanError(f"{model} could not be downloaded. {_reason(error)}") from error


def _reason(error: BaseException) -> str:
    from httpx2 import TimeoutException
    from huggingface_hub.errors import HfHubHTTPError, HFValidationError, LocalEntryNotFoundError

    if isinstance(error, LocalEntryNotFoundError):
        error = error.__cause__ or error
    if isinstance(error, HFValidationError):
        return "That is not a name on the model hub, such as owner/model."
    if constants.HF_HUB_OFFLINE:
        return "It is not on this machine, and HF_HUB_OFFLINE is set."
    if isinstance(error, HfHubHTTPError):
        status = error.response.status_code
        if status in _REFUSALS:
            return f"The hub refused it ({status}). {_REFUSALS[status]}"
        return f"The hub answered with error {status}. Try again later."
    if isinstance(error, TimeoutException):
        return f"Nothing arrived for {_silence_seconds()} seconds. Check the connection, and try again."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {constants.HF_HUB_CACHE}. HF_HOME names another folder."
    detail = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return f"{detail}. Check the connection and any proxy (http:// or socks5://), and try again."
