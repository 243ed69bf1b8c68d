"""The one description of an encoder. A run stores it, and it keys the feature cache. This imports no torch."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from eaan.encoders.downloads import HubFiles
from eaan.files import digest

Modality = Literal["photo", "text"]
Role = Literal["own", "anchor"]  # EAAN's own encoders, or the towers of the pretrained model
Family = Literal["dinov2", "vgg19", "timm", "transformers", "clip", "siglip", "open_clip", "glove"]
BICUBIC = 3  # Pillow's number for it


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class PhotoPreprocessing(_Frozen):
    """Regions always come from the whole photo, squashed square, so that a map covers all of it."""

    side: int
    mean: tuple[float, float, float]
    deviation: tuple[float, float, float]
    resample: int = BICUBIC
    crop: float | None = None  # the pooled vector comes from a centre crop, this share of the shorter side


class TextPreprocessing(_Frozen):
    context: int  # the most tokens
    lowercase: bool = False
    punctuation: bool = True  # off: only the words, with a space between them
    pad_token: str | None = None  # of a model that was trained on its full context, with the padding unmasked


class EncoderSpec(_Frozen):
    kind: str  # a built-in name, or the prefix of any other: hf, timm or open_clip
    family: Family  # the code that runs it
    title: str
    repository: str = ""  # on the model hub
    file: Path | None = None  # else a local file or folder
    revision: str  # a commit on the hub, or the digest of the local files
    files: tuple[str, ...] = ()  # in the repository or the folder
    architecture: str = ""  # for weights that come without a configuration
    photo: PhotoPreprocessing | None = None
    text: TextPreprocessing | None = None
    pooling: Literal["own", "mean", "first"] = "own"  # the model's own pooled vector, or its mean or first token
    # Regions as the model gives them, or in the text space. Words in their context, each alone, or not at all.
    tokens: Literal["plain", "aligned", "alone", "none"] = "plain"
    pooled_dim: int = 0
    token_dim: int = 0
    grid: int = 0  # regions on a side

    @property
    def modality(self) -> Modality:
        return "photo" if self.photo else "text"

    @property
    def source(self) -> str:
        return str(self.file or self.repository)

    @property
    def hub_files(self) -> HubFiles | None:
        return None if self.file else HubFiles(self.repository, self.revision, self.files, self.title)

    @property
    def key(self) -> str:
        """Of all that its features depend on: not where the weights lie, nor the sizes that follow from them."""
        left_out = {"title", "repository", "file", "files", "pooled_dim", "token_dim", "grid"}
        return digest(self.model_dump(mode="json", exclude=left_out, exclude_defaults=True))


class EncoderPair(NamedTuple):
    photo: EncoderSpec
    text: EncoderSpec


@dataclass(frozen=True)
class Encoders:
    """A run's encoders. A pretrained model alone has none of its own, and a small run has no anchor."""

    own: EncoderPair | None = None
    anchor: EncoderPair | None = None

    @property
    def pairs(self) -> dict[Role, EncoderPair]:
        pairs: dict[Role, EncoderPair | None] = {"own": self.own, "anchor": self.anchor}
        return {role: pair for role, pair in pairs.items() if pair}

    @property
    def photo(self) -> dict[Role, EncoderSpec]:
        return {role: pair.photo for role, pair in self.pairs.items()}

    @property
    def text(self) -> dict[Role, EncoderSpec]:
        return {role: pair.text for role, pair in self.pairs.items()}

    def __iter__(self) -> Iterator[EncoderSpec]:
        return (spec for pair in self.pairs.values() for spec in pair)

    @property
    def grid(self) -> int:
        """Of the run's maps. The coarser photo encoder's regions are resampled to it."""
        return max(spec.grid for spec in self.photo.values())

    @property
    def hub_files(self) -> list[HubFiles]:
        return [spec.hub_files for spec in self if spec.hub_files]

    @property
    def titles(self) -> str:
        *others, last = dict.fromkeys(spec.title for spec in self)
        return f"{', '.join(others)} and {last}" if others else last
