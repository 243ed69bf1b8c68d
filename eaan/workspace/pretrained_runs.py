"""A pretrained model alone, such as `hf:google/siglip-base-patch16-224`, as an ordinary run in the workspace."""

from pathlib import Path

from eaan.encoders.catalogue import resolve_anchor
from eaan.encoders.spec import EncoderPair
from eaan.files import claim, digest, write_bytes
from eaan.home import workspace
from eaan.model.settings import Settings
from eaan.progress import Progress, quiet
from eaan.workspace import registry
from eaan.workspace.names import slug
from eaan.workspace.runs import (
    CONFIG,
    PHOTOS,
    PRETRAINED,
    WEIGHTS,
    PhotoRecord,
    Run,
    RunConfig,
    Summary,
    find_run,
    open_run,
)

COMMON_NOUNS = 200  # each takes a pass of the text tower, once


def common_nouns() -> list[str]:
    """Only the words: each model encodes them itself."""
    return find_run("default").vocabulary[:COMMON_NOUNS]


def default_over(anchor: EncoderPair) -> Run | None:
    """The built-in default, if it has this very model as its anchor, so that what it stores is in the same space."""
    default = find_run("default")
    own = default.config.encoders.anchor
    assert own
    return default if [spec.revision for spec in own] == [spec.revision for spec in anchor] else None


def pretrained_run(name: str, progress: Progress = quiet) -> Run:
    """It is made on first use. A hub name then keeps that revision; a folder whose files change gives a new run."""
    for folder in sorted((workspace() / "runs").glob(f"{_folder_name(name)}~*")):
        if (folder / WEIGHTS).exists():
            run = open_run(folder)
            if run.config.settings.anchor == name and all(spec.hub_files for spec in run.config.encoders):
                return run
    anchor = resolve_anchor(name, progress)
    number = int(digest([name, [spec.key for spec in anchor]])[:8], 16)  # which the run's name leaves out
    folder = workspace() / "runs" / f"{_folder_name(name)}~{number}"
    with claim(folder, "run", wait=True):
        if not (folder / WEIGHTS).exists():
            _write(folder, name, anchor, progress)
    registry.remember("runs", folder)
    return open_run(folder)


def _folder_name(name: str) -> str:
    return slug(Path(name.partition(":")[2]).name)[:60] or PRETRAINED


def _write(folder: Path, name: str, anchor: EncoderPair, progress: Progress) -> None:
    from safetensors.torch import save
    from torch.nn import functional as F

    from eaan.encoders.extraction import text_features

    default = default_over(anchor)
    if default:
        words, vectors = default.vocabulary, default.network().pretrained_part().vocabulary.cpu()
    else:
        words = common_nouns()
        vectors = F.normalize(text_features(anchor.text, words, progress).pooled())
    settings = Settings(anchor=name, dim=anchor.photo.pooled_dim)
    RunConfig(variant=PRETRAINED, settings=settings, anchor_encoders=anchor, data=[], seed=0).write(folder / CONFIG)
    PhotoRecord(splits={}, trained_on=[]).write(folder / PHOTOS)
    summary = Summary(ending="was not trained", validation_photos=0, vocabulary=words)
    write_bytes(folder / WEIGHTS, save({"vocabulary": vectors.half()}, {"summary": summary.model_dump_json()}))
