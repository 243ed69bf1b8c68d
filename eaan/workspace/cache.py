"""The size of the workspace's cache, and emptying it. `EAAN_HOME` may have had a `cache` folder of the user's own."""

import shutil

from eaan.errors import EaanError
from eaan.files import size_of
from eaan.home import cache_dir
from eaan.manifest import Manifest, remove_empty
from eaan.workspace.jobs import list_jobs


def _manifest() -> Manifest:
    return Manifest(cache_dir().resolve(), "cache")  # it may be a link to a larger disk


def cache_size() -> int:
    """The bytes that `clear_cache` would free."""
    return size_of(_manifest().files())


def clear_cache() -> int:
    """Remove what we cached, and the folders that this leaves empty. Returns the bytes freed."""
    if running := [job for job in list_jobs() if job.state == "running"]:
        raise EaanError(f"The cache is in use by the job that writes {running[0].target}. Stop it first.")
    manifest = _manifest()
    freed = manifest.discard(manifest.folder)
    shutil.rmtree(manifest.home, ignore_errors=True)
    remove_empty([manifest.home.parent])
    remove_empty([cache_dir()])  # unless it is a link
    return freed
