"""`eaan.fit_ensemble`."""

from pathlib import Path

from safetensors.torch import save

from eaan.api.arguments import Data, RunLike, datasets_of, run_of
from eaan.data.dataset import Dataset, Photo
from eaan.errors import EaanError
from eaan.experiments import ensemble_fit
from eaan.experiments.ensemble_fit import FittedWeight
from eaan.files import claim, write_bytes
from eaan.model.weights import build_network, inference_weights
from eaan.progress import Progress, quiet
from eaan.training import calibration, lineage
from eaan.training.pairs import Pairs
from eaan.training.selection import record_photos
from eaan.training.validation import validate
from eaan.workspace import registry
from eaan.workspace.runs import CONFIG, PHOTOS, WEIGHTS, DataRecord, Run, Summary, open_run


def fit_ensemble(
    data: Data, out: str | Path, *, run: RunLike = "default", trust_code: bool = False, progress: Progress = quiet
) -> list[FittedWeight]:
    """Choose a run's ensemble weights on the data's validation photos, and write it with them as a new run."""
    out, parent = Path(out).expanduser(), run_of(run, trust_code)
    if (out / CONFIG).exists():
        raise EaanError(f"{out} already holds a run. Choose a new folder.")
    datasets = datasets_of(data, progress)
    photos = ensemble_fit.validation_photos(parent, datasets)
    with claim(out, "run"):
        fitted = ensemble_fit.fit_ensemble(parent, photos, progress)
        _write(out, parent, {weight.name: weight.after for weight in fitted}, datasets, photos.test)
        calibration.calibrate(open_run(out), datasets, parent, progress)
    registry.remember("runs", out)
    return fitted


def _write(out: Path, parent: Run, changes: dict[str, float], datasets: list[Dataset], val: list[Photo]) -> None:
    """The parent's trained weights, with the scores that they now give on validation pairs."""
    settings, encoders = parent.config.settings.changed(**changes), parent.config.encoders
    records = [DataRecord.of(data) for data in datasets]
    update = {"settings": settings, "data": records, "parent": lineage.record_of(parent)}
    parent.config.model_copy(update=update).write(out / CONFIG)
    record_photos(datasets, [], parent.trained_on()).write(out / PHOTOS)
    if settings.fusion_file:
        write_bytes(out / settings.fusion_file.in_run, settings.fusion_file.source())

    weights = inference_weights(parent.network())
    pairs = Pairs(val, encoders, settings.changed(corrupted_share=0, phrase_weight=0))
    summary = Summary(
        ending="was not trained", inherited_photos=parent.summary.photos_seen, vocabulary=parent.vocabulary
    )
    summary = validate(build_network(settings, encoders, weights), pairs).added_to(summary)
    write_bytes(out / WEIGHTS, save(weights, {"summary": summary.model_dump_json()}))
