"""Does low-rank adaptation of SigLIP 2's last blocks beat the adapter? `python -m benchmarks.low_rank DATA`.

Only validation photos are scored. The frozen blocks run once; LoRA then trains the rest, with the adapter's loss.
"""

import copy
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import torch
import typer
from peft import LoraConfig, inject_adapter_in_model
from torch import Tensor, nn
from torch.nn import functional as F

from eaan.data.class_names import class_text
from eaan.data.dataset import Dataset, Photo
from eaan.data.photos import load_photo
from eaan.data.reading import read_dataset
from eaan.device import CPU, autocast
from eaan.encoders.building import build_tower
from eaan.encoders.cache import Features
from eaan.encoders.sources import location_of
from eaan.encoders.spec import EncoderSpec
from eaan.encoders.stacks import Stack
from eaan.experiments.evaluation import scores_of
from eaan.experiments.evaluation_set import Details, prepare_set
from eaan.experiments.methods import Method
from eaan.experiments.photo_measures import zero_shot
from eaan.figures.ablations import with_margin
from eaan.model.ensemble import TEXT_LEVEL, Ensemble
from eaan.progress import quiet
from eaan.training import adapting
from eaan.training.pairs import Pairs, Texts
from eaan.training.selection import choose_photos
from eaan.workspace.results import Difference, Score
from eaan.workspace.runs import find_run

RANK, BATCH = 16, 25
LAYERS = ["q_proj", "k_proj", "v_proj", "fc1", "fc2"]


class LastBlocks(nn.Module):
    """From the frozen blocks' output to the pooled vector."""

    def __init__(self, tower: Any, count: int) -> None:
        super().__init__()
        self.blocks = tower.encoder.layers[-count:]
        self.pool = nn.Sequential(tower.post_layernorm, tower.head)

    def forward(self, hidden: Tensor) -> Tensor:
        with autocast(CPU):
            for block in self.blocks:
                hidden = block(hidden, None)
            return F.normalize(self.pool(hidden).float())

    @torch.no_grad()
    def pooled(self, hidden: Tensor) -> Tensor:
        return torch.cat([self(chunk) for chunk in hidden.split(BATCH)])


@torch.no_grad()
def frozen_output(tower: Any, spec: EncoderSpec, photos: list[Photo], blocks: int) -> Tensor:
    assert spec.photo
    outputs, size = [], (spec.photo.side, spec.photo.side)
    for first in range(0, len(photos), BATCH):
        squashed = [load_photo(photo.path).resize(size, spec.photo.resample) for photo in photos[first : first + BATCH]]
        pixels = (np.array(squashed) / 255 - spec.photo.mean) / spec.photo.deviation
        with autocast(CPU):
            hidden = tower.embeddings(torch.from_numpy(pixels).float().permute(0, 3, 1, 2))
            for block in tower.encoder.layers[:-blocks]:
                hidden = block(hidden, None)
        outputs.append(hidden)
    return torch.cat(outputs)


def with_vectors(pairs: Pairs, pooled: Tensor) -> Pairs:
    """The pairs with these as their photos' features, which also stand in for the regions."""
    spec = pairs.photos.features["anchor"].spec.model_copy(update={"grid": 1})
    records = pooled.repeat(1, 2).half().numpy()
    rows, changed = np.arange(len(records)), copy.copy(pairs)
    changed.photos = Stack({"anchor": Features(spec, records.ravel(), rows * records.shape[1], np.ones_like(rows))})
    return changed


def scores(network: Ensemble, val: Pairs, pooled: Tensor) -> dict[str, Score]:
    """Of the pretrained side, in the default's small space."""

    def towers(_: Stack, texts: Stack) -> tuple[np.ndarray, np.ndarray]:
        photos = network.projection(pooled)
        hubness = network.settings.hubness_weight * network.projection.hubness(photos, network.pretrained.vocabulary)
        words = network.projection(texts.features["anchor"].pooled())
        outputs = network.projection.output(photos, -hubness / TEXT_LEVEL), network.projection.output(words, TEXT_LEVEL)
        return outputs[0].numpy(), outputs[1].numpy()

    tested = tuple(replace(photo, split="test") for photo in val.records)
    test_set = prepare_set(Dataset("validation", Path(), "", tested), set())
    found = zero_shot(Method(val.encoders, lambda *_: np.empty(0), towers), test_set, Details())
    return scores_of([{name: found[name] for name in ("mean recall", "class-name accuracy")}])


def cells(found: dict[str, Score], reference: dict[str, Score]) -> str:
    """Each measure, with its paired difference."""
    gaps = {name: Difference.between(score, reference[name]) for name, score in found.items()}
    return " | ".join(
        f"{found[name].value:.1f} ({with_margin(gap.value, gap.margin, '+')})" for name, gap in gaps.items()
    )


def main(
    data: Path, photos: int = 200, blocks: int = 1, rate: float = 2e-3, epochs: Annotated[int, typer.Option(min=2)] = 6
) -> None:
    default = find_run("default")
    network, encoders = default.network().cpu(), default.config.encoders
    assert isinstance(network, Ensemble)
    settings = default.config.settings.changed(max_photos=photos, max_captions=None, phrase_weight=0).with_adapter()
    splits = choose_photos([read_dataset(data)], settings)
    train, val = (Pairs(some, encoders, settings) for some in splits)
    spec = encoders.photo["anchor"]
    tower = build_tower(spec, location_of(spec, quiet)).model
    hidden, hidden_val = (frozen_output(tower, spec, some, blocks) for some in splits)
    classes = Texts(encoders, splits[0], [list(map(class_text, photo.labels)) for photo in splits[0]], quiet)

    def measured(model: LastBlocks) -> list[dict[str, Score]]:
        """Without the adapter, and with it."""
        pooled = model.pooled(hidden_val)
        pairs = with_vectors(train, model.pooled(hidden)), with_vectors(val, pooled)
        adapter = adapting.fit_adapter(network, *pairs, default.vocabulary, 0).adapter
        adapted = F.normalize(pooled + adapter.gate(pooled) * adapter.pooled(pooled))
        return [scores(network, val, vectors) for vectors in (pooled, adapted)]

    def report(name: str, both: list[dict[str, Score]]) -> None:
        print(f"| {name} | {' | '.join(cells(found, frozen[1]) for found in both)} |", flush=True)

    print("In brackets: the difference from the frozen tower with the adapter.")
    print("| Tower | Mean recall | Class-name accuracy | The same with the adapter | |\n|---|---|---|---|---|")
    frozen = measured(LastBlocks(tower, blocks))
    report("frozen", frozen)
    torch.manual_seed(0)
    random, model = np.random.default_rng(0), copy.deepcopy(LastBlocks(tower, blocks))
    inject_adapter_in_model(LoraConfig(r=RANK, lora_alpha=RANK, target_modules=LAYERS), model)
    optimiser = torch.optim.AdamW([weight for weight in model.parameters() if weight.requires_grad], lr=rate)
    for epoch in range(1, epochs + 1):
        for rows in np.array_split(random.permutation(len(train)), len(train) // BATCH):
            optimiser.zero_grad()
            vectors = network.projection(model(hidden[rows]))
            adapting.alignment_loss(network, vectors, train.captions, classes, rows, random).backward()
            optimiser.step()
        if epoch in (epochs // 2, epochs):
            report(f"LoRA at {rate:g}, {epoch} epochs", measured(model))


if __name__ == "__main__":
    typer.run(main)
