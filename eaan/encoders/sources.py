"""Where an encoder's files are: a revision on the model hub, or a local file or folder. Only safetensors are read."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from eaan.data.source import memo
from eaan.encoders.downloads import HubFiles, fetch, list_repository
from eaan.encoders.spec import EncoderSpec
from eaan.errors import EaanError
from eaan.files import digest, file_digest
from eaan.progress import Progress, quiet

TOKENIZER_FILES = (
    r"(tokenizer|tokenizer_config|special_tokens_map|added_tokens|vocab)\.json|(vocab|merges)\.txt|.*\.model"
)
_HUB_NAME = re.compile(r"(?P<repository>\w[\w.-]*(/\w[\w.-]*)?)(@(?P<revision>[\w./-]+))?", re.ASCII)
_PICKLES = (".bin", ".pt", ".pth", ".ckpt", ".pkl")


class UnfitModel(EaanError):
    def __init__(self, name: str, reason: str) -> None:
        super().__init__(f"{name} cannot be used: {reason}.")

    def __reduce__(self) -> tuple[type[EaanError], tuple[str]]:
        return EaanError, (str(self),)  # from a worker process


@dataclass(frozen=True)
class ModelFiles:
    """What a repository or a folder offers, before anything large is downloaded."""

    title: str
    names: tuple[str, ...]
    repository: str = ""
    revision: str = ""
    folder: Path | None = None

    def read_json(self, name: str) -> dict[str, Any]:
        if name not in self.names:
            raise UnfitModel(self.title, f"it has no {name}")
        try:
            return dict(json.loads((self.fetch([name]) / name).read_bytes()))
        except (ValueError, TypeError):
            raise UnfitModel(self.title, f"its {name} is damaged") from None

    def fetch(self, names: Sequence[str]) -> Path:
        return self.folder or fetch(HubFiles(self.repository, self.revision, tuple(names), self.title))

    def matching(self, pattern: str) -> list[str]:
        return [name for name in self.names if re.fullmatch(pattern, name)]

    def weights(self, pattern: str) -> list[str]:
        found = self.matching(pattern)
        if found:
            return found
        if any(name.endswith(_PICKLES) for name in self.names):
            raise UnfitModel(
                self.title, "its weights are pickled, and unpickling can run code. Save them as safetensors"
            )
        raise UnfitModel(self.title, "it has no safetensors weights under their usual name")

    def pinned(self, names: Sequence[str]) -> dict[str, Any]:
        """The fields of a spec that name exactly these files."""
        fields = {"title": self.title, "files": tuple(sorted(names))}
        if self.folder:
            return fields | {"file": self.folder, "revision": local_revision(self.folder, names)}
        return fields | {"repository": self.repository, "revision": self.revision}


def find_model(location: str, owner: str = "") -> ModelFiles:
    """A folder, or else NAME[@REVISION] on the hub. A name without an owner belongs to `owner`, if one is given."""
    folder = Path(location).expanduser()
    if location and folder.is_dir():
        folder = folder.resolve()
        files = [*folder.glob("*"), *folder.glob("*/*.json")]
        return ModelFiles(folder.name, tuple(file.relative_to(folder).as_posix() for file in files), folder=folder)
    named = _HUB_NAME.fullmatch(location)
    if not named:
        raise EaanError(f"{location!r} is not a folder, nor a name on the model hub such as owner/model.")
    repository = named["repository"]
    if owner and "/" not in repository:
        repository = f"{owner}/{repository}"
    revision, names = list_repository(repository, named["revision"])
    return ModelFiles(repository.rpartition("/")[2], tuple(names), repository, revision)


def local_revision(path: Path, names: Sequence[str]) -> str:
    """Of a file, or of these files in a folder."""
    if not names:
        return _digest_of(path)
    return digest({name: _digest_of(path / name) for name in names})


def _digest_of(file: Path) -> str:
    return _remembered_digest(file, *memo.stamp(file))


@lru_cache(maxsize=64)
def _remembered_digest(file: Path, *state: int) -> str:
    return file_digest(file)


def location_of(spec: EncoderSpec, progress: Progress = quiet) -> Path:
    """The encoder's file or folder, at its recorded revision. The hub's files need the network only once."""
    if spec.hub_files:
        return fetch(spec.hub_files, progress)
    assert spec.file
    try:
        revision = local_revision(spec.file, spec.files)
    except OSError as error:
        raise EaanError(f"The {spec.title} encoder needs {error.filename}: {error.strerror}.") from None
    if revision != spec.revision:
        raise EaanError(f"The {spec.title} encoder, {spec.file}, has changed since the run was made with it.")
    return spec.file
