"""What a run takes from other runs: its parent's weights, and the default's projection."""

from collections.abc import Sequence

from eaan.data.dataset import Photo, without_known
from eaan.data.vocabulary import frequent_nouns
from eaan.encoders.catalogue import resolve, resolve_anchor
from eaan.encoders.spec import EncoderPair, Encoders
from eaan.errors import EaanError
from eaan.model.settings import Settings
from eaan.progress import Progress, quiet
from eaan.training.start import StartingPoint
from eaan.workspace.pretrained_runs import common_nouns, default_over
from eaan.workspace.runs import Parent, Run, RunConfig

SHAPE = "photo_encoder text_encoder dim hidden lstm region_attention word_attention attention fusion".split()
PROJECTION_PHOTOS = 1000  # fitted on fewer, the projection would lose much of the pretrained alignment
FEWEST_WORDS = 50  # a shorter vocabulary has no useful mean


def encoders_of(settings: Settings, earlier: RunConfig | None = None, progress: Progress = quiet) -> Encoders:
    """A name that an earlier run has pinned keeps its revision, whatever the hub has by now."""

    def pinned(name: str) -> bool:
        return earlier is not None and getattr(earlier.settings, name) == getattr(settings, name)

    photo = earlier.photo_encoder if earlier and pinned("photo_encoder") else None
    text = earlier.text_encoder if earlier and pinned("text_encoder") else None
    anchor = earlier.anchor_encoders if earlier and pinned("anchor") else None
    if settings.anchor != "none":
        anchor = anchor or resolve_anchor(settings.anchor, progress)
    photo = photo or resolve(settings.photo_encoder, "photo", progress)
    return Encoders(EncoderPair(photo, text or resolve(settings.text_encoder, "text", progress)), anchor)


def _keeps_anchor(encoders: Encoders, parent: Run | None) -> bool:
    return parent is not None and parent.config.encoders.anchor == encoders.anchor


def projection_source(encoders: Encoders, photos: int, parent: Run | None) -> Run | None:
    """The built-in default, if a new projection has too few photos to be fitted on, and the anchor is the same."""
    if encoders.anchor is None or _keeps_anchor(encoders, parent) or photos >= PROJECTION_PHOTOS:
        return None
    return default_over(encoders.anchor)


def wide_enough(settings: Settings, encoders: Encoders, photos: int, parent: Run | None) -> Settings:
    """A projection that can be neither fitted nor taken keeps all of the anchor's axes, unless `dim` was set."""
    if encoders.anchor is None or parent or photos >= PROJECTION_PHOTOS or default_over(encoders.anchor):
        return settings
    if settings.dim != Settings().dim:
        return settings
    return settings.changed(dim=max(settings.dim, encoders.anchor.photo.pooled_dim + 1))


def require_same_shape(settings: Settings, parent: Run) -> None:
    changed = [name for name in SHAPE if getattr(settings, name) != getattr(parent.config.settings, name)]
    if changed:
        raise EaanError(
            f"A run that starts from {parent.name} must keep its {' and '.join(changed)}. "
            "To change that, train from scratch."
        )


def record_of(run: Run | None) -> Parent | None:
    return Parent(name=run.name, digest=run.digest) if run else None


def starting_point(
    encoders: Encoders, photos: Sequence[Photo], parent: Run | None, source: Run | None
) -> StartingPoint:
    """`source` is the `projection_source`."""
    network = parent.network() if parent else None
    seen = len(without_known(photos, parent.trained_on())) + parent.summary.photos_seen if parent else len(photos)
    if encoders.anchor is None:
        return StartingPoint(network, photos_seen=seen)
    if parent and _keeps_anchor(encoders, parent):
        return StartingPoint(network, keeps_anchor=True, vocabulary=tuple(parent.vocabulary), photos_seen=seen)
    if source:
        return StartingPoint(network, False, source.network(), tuple(source.vocabulary), seen)
    words = (parent.vocabulary if parent else []) or frequent_nouns(photo.captions for photo in photos)
    if len(words) < FEWEST_WORDS:  # captions that are few, or not English
        words = [*words, *common_nouns()]
    return StartingPoint(network, vocabulary=tuple(dict.fromkeys(words)), photos_seen=seen)
