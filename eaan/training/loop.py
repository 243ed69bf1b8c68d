"""Training a run to convergence, in a folder that a later call can resume."""

import json
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pydantic import ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save, save_file

from eaan.data.corruptions import Noise
from eaan.data.dataset import Dataset
from eaan.encoders.loading import prepare
from eaan.errors import EaanError
from eaan.files import Stored, claim, differences, discard, replacing, write_bytes, write_text
from eaan.migrations.runs import weights_from_format_2
from eaan.model.ensemble import Ensemble
from eaan.model.settings import Settings
from eaan.model.weights import Weights, build_network, check_own_fusion, inference_weights
from eaan.progress import Progress, quiet
from eaan.training import lineage
from eaan.training.adapting import fit_adapter
from eaan.training.damage_critic import DamageCriticTrainer
from eaan.training.pairs import Pairs
from eaan.training.selection import choose_photos, record_photos
from eaan.training.start import StartingPoint
from eaan.training.trainer import Diverged, Trainer
from eaan.training.validation import Validated, validate
from eaan.workspace.parents import copy_parent
from eaan.workspace.runs import (
    CONFIG,
    HISTORY,
    PHOTOS,
    WEIGHTS,
    DataRecord,
    Run,
    RunConfig,
    Summary,
    open_run,
    stored_config,
)

CHECKPOINT = "checkpoint.safetensors"
CHECKPOINT_SECONDS = 10.0  # the least time between two
LOG_STEPS = 10
LEAST_GAIN = 1e-3  # a smaller fall in the validation loss is no progress


class LoopState(Stored):
    format: int = 2  # of the checkpoint's tensors too
    step: int = 0
    best_step: int = 0
    best_loss: float | None = None
    stale: int = 0  # validations since the loss last fell below the best one's
    history: list[dict[str, float]] = []  # noqa: RUF012 (pydantic copies defaults)


def as_stored(datasets: Sequence[Dataset], out: Path) -> list[Dataset]:
    """The datasets with the splits that the run in `out` was started on."""
    stored = stored_config(out)
    return [data.as_stored({record.fingerprint for record in (stored.data if stored else [])}) for data in datasets]


def train(
    datasets: Sequence[Dataset],
    out: Path,
    settings: Settings,
    variant: str = "vta-wgan",
    seed: int = 0,
    progress: Progress = quiet,
    noise: Noise | None = None,
    wait: bool = False,
    parent: Run | None = None,
    terms: Sequence[str] = (),
) -> Run:
    """Train into `out`, or go on with the same run if `out` holds one. A finished run is left as it is.

    If another process holds the folder, this refuses or, with `wait`, takes its turn afterwards.
    """
    datasets, earlier = as_stored(datasets, out), stored_config(out)
    if parent:
        lineage.require_same_shape(settings, parent)
        parent.require_trust()
    photo_count = len(choose_photos(datasets, settings)[0])
    encoders = lineage.encoders_of(settings, parent.config if parent else earlier, progress)
    settings = lineage.wide_enough(settings, encoders, photo_count, parent)
    check_own_fusion(settings, encoders)

    projection_source = lineage.projection_source(encoders, photo_count, parent)
    source_runs = [run for run in (parent, projection_source) if run]
    config = RunConfig(
        variant=variant,
        settings=settings,
        photo_encoder=encoders.photo["own"],
        text_encoder=encoders.text["own"],
        anchor_encoders=encoders.anchor,
        data=[DataRecord.of(data) for data in datasets],
        seed=seed,
        noise=noise,
        parent=lineage.record_of(parent),
        anchor_from=lineage.record_of(projection_source),
        terms=list(dict.fromkeys([*(term for run in source_runs for term in run.config.terms), *terms])),
    )
    inherited = set().union(*(run.trained_on() for run in source_runs))
    train_photos, val_photos = choose_photos(datasets, settings, inherited)
    with claim(out, "run", wait=wait):
        _require_same_run(out, config)
        if (out / WEIGHTS).exists():
            return open_run(out)
        if parent:
            copy_parent(out, parent.folder)
        if file := settings.fusion_file:
            write_bytes(out / file.in_run, file.source())
        record_photos(datasets, train_photos, inherited).write(out / PHOTOS)
        prepare(encoders, progress)
        pairs = Pairs(train_photos, config.encoders, settings, progress, noise)
        val = Pairs(val_photos, config.encoders, settings.changed(corrupted_share=0), progress, noise)
        _fit(
            out, config, pairs, val, lineage.starting_point(encoders, train_photos, parent, projection_source), progress
        )
        return open_run(out)


def data_changes(stored: Sequence[DataRecord], asked: Sequence[DataRecord]) -> list[str]:
    """Data is known by its content, so it may move or be renamed."""
    if [record.fingerprint for record in stored] == [record.fingerprint for record in asked]:
        return []
    was, now = (
        " + ".join(f"{d.name} ({d.photos} photos, {d.fingerprint[:6]})" for d in some) for some in (stored, asked)
    )
    return [f"the data was {was} and is now {now}"]


def _require_same_run(out: Path, config: RunConfig) -> None:
    if not (out / CONFIG).exists():
        config.write(out / CONFIG)
        return
    stored = RunConfig.read(out / CONFIG)
    free: dict[str, Any] = {"format": True, "data": True, "terms": True, "parent": {"name"}, "anchor_from": {"name"}}
    changed = data_changes(stored.data, config.data)
    changed += differences(stored.model_dump(exclude=free), config.model_dump(exclude=free))
    if changed:
        raise EaanError(f"{out} holds another run: {'; '.join(changed)}. Undo that, or choose a new folder.")


def _fit(out: Path, config: RunConfig, pairs: Pairs, val: Pairs, start: StartingPoint, progress: Progress) -> None:
    def validated(weights: Weights) -> Validated:
        return validate(build_network(config.settings, config.encoders, weights), val)

    settings = config.settings
    trainer = (DamageCriticTrainer if settings.prior == "clean" else Trainer)(pairs, config.seed, start)
    state, vocabulary, adapter_step = LoopState(), list(start.vocabulary), 0
    if settings.adapter_rate and isinstance(trainer.averaged_network, Ensemble):
        adapted = fit_adapter(trainer.averaged_network, pairs, val, set(vocabulary), config.seed, progress)
        trainer.add_adapter(adapted.adapter, adapted.bank)
        state.history, vocabulary, adapter_step = adapted.history, vocabulary + adapted.words, adapted.step
    best, floor = inference_weights(trainer.averaged_network), None
    if trainer.starts_trained:  # those weights are the first candidate, and no later one may validate worse
        state.best_loss, floor = trainer.validate(val), validated(best)
        state.history.append({"step": 0} | _validation_row(state.best_loss, floor))
    if (out / CHECKPOINT).exists():
        state, best = _resume(out, trainer)
    last = settings.step_limit(len(pairs))
    validate_every = LOG_STEPS * min(max(last // (6 * LOG_STEPS), 2), 50)
    saved = time.monotonic()
    while trainer.step < last and state.stale < settings.patience:
        progress("Training", trainer.step, last)
        losses = pd.DataFrame([trainer.advance() for _ in range(min(LOG_STEPS, last - trainer.step))])
        state.step = trainer.step
        state.history.append({"step": state.step, **{str(k): round(v, 5) for k, v in losses.mean().items()}})
        if state.step % validate_every == 0 or state.step == last:
            loss, candidate = trainer.validate(val), inference_weights(trainer.averaged_network)
            scored = validated(candidate)
            state.history[-1] |= _validation_row(loss, scored)
            state.stale += 1
            if state.best_loss is None or loss < state.best_loss - LEAST_GAIN:
                state.stale = 0
                if floor is None or scored.at_least(floor):
                    best, state.best_step, state.best_loss = candidate, state.step, loss
        write_text(out / HISTORY, "".join(json.dumps(row) + "\n" for row in state.history))
        if time.monotonic() - saved >= CHECKPOINT_SECONDS and state.step < last:
            tensors = trainer.state() | {f"best.{name}": tensor for name, tensor in best.items()}
            with replacing(out / CHECKPOINT) as temporary:
                save_file(tensors, temporary, {"state": state.model_dump_json()})
            saved = time.monotonic()
    progress("Training", last, last)
    summary = _summarise(validated(best), state, settings, len(pairs), start)
    summary.vocabulary, summary.adapter_step = vocabulary, adapter_step
    write_bytes(out / WEIGHTS, save(best, {"summary": summary.model_dump_json()}))
    discard(out / CHECKPOINT)


def _validation_row(loss: float, scored: Validated) -> dict[str, float]:
    """At the step that is kept, these are the figures of the run's summary."""
    return {"validation loss": round(loss, 5), "validation match": scored.figures["match"]}


def _resume(out: Path, trainer: Trainer) -> tuple[LoopState, Weights]:
    try:
        with safe_open(out / CHECKPOINT, "pt") as file:
            state = LoopState.model_validate_json(file.metadata()["state"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (no dict)
        if state.format < 2:
            has_anchor = trainer.pairs.encoders.anchor is not None
            tensors, state.format = weights_from_format_2(tensors, trainer.settings.fusion, has_anchor, True), 2
        trainer.restore(tensors, state.step)
    except (SafetensorError, ValidationError, KeyError, RuntimeError):
        raise EaanError(f"{out / CHECKPOINT} is damaged. Delete it to train this run from its start.") from None
    return state, {name.removeprefix("best."): t for name, t in tensors.items() if name.startswith("best.")}


def _summarise(
    validated: Validated, state: LoopState, settings: Settings, photos: int, start: StartingPoint
) -> Summary:
    if not np.isfinite([*validated.true, *validated.false]).all():
        raise Diverged("Training diverged: the weights overflow. Try a lower learning rate.")
    summary = Summary(
        step=state.best_step,
        steps_run=state.step,
        ending="converged" if state.stale >= settings.patience else "reached its last step",
        training_photos=photos,
        inherited_photos=start.photos_seen - photos,
        validation={"loss": state.best_loss or 0.0},
    )
    return validated.added_to(summary)
