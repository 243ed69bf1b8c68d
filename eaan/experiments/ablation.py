"""`eaan ablate`: which rows make up Table IV, the repairs, the baselines, the controls, the sweeps and the survey."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from eaan.baselines import BASELINES, SURVEY_BASELINES
from eaan.data.corruptions import Noise
from eaan.data.dataset import Dataset
from eaan.data.junk_tags import JunkTags
from eaan.errors import EaanError
from eaan.experiments.cluster import Workers
from eaan.experiments.evaluation_set import prepare_set
from eaan.experiments.runner import RunSpec
from eaan.experiments.survey import TUNED_NETWORK
from eaan.experiments.tables import Planned, Setup, fill_table
from eaan.experiments.vectors import about_vectors
from eaan.model.fusion_files import pinned
from eaan.model.variants import HAND_SET_GENES, PUBLISHED_NOTE, VARIANTS, canonical, is_published, variant_settings
from eaan.progress import Progress, quiet
from eaan.workspace.method_table import FAMILIES, METHODS, VECTOR_SUFFIXES
from eaan.workspace.results import Results, Row

CORRUPTED = Noise(deviation=50, share=1)
TABLE_IV = ("sm", "vta", "vta-gan", "vta-wgan")
TABLE_IV_PUBLISHED = ("published-sm", "published-vta", "published-vta-gan", "as-published")
SOCIAL_PARTS: dict[str, tuple[str, dict[str, Any]]] = {  # by the row's id: its variant, and what it changes there
    "social-even-gates": ("social-even-gates", {}),
    "social-vta": ("social-vta", {}),
    "social-vta-gan": ("social-vta-gan", {}),
    "social-paper-sigma": ("social", {"sigma": 0.3}),
    "social-free": ("social-vta", {"residual_weight": 0.2}),
    "social-free-paper-sigma": ("social", {"residual_weight": 0.2, "sigma": 0.3}),
}
FIGURE_4 = ("social-sm", "social-vta", "social", "concatenated")
INPUTS = ("photo-features", "text-features", "concatenated")
REPAIRS = (
    "vta-wgan",
    "regions-only",
    "words-only",
    "asymmetric",
    "no-attention-loss",
    "gated-attention",
    "closed-fusion",
    "no-reconstruction",
    "no-alignment",
    "cold-start",
    "no-corrupted-views",
)
SWEEPS = {"dim": (64, 128, 256, 512), "sigma": (0, 0.03, 0.3, 1), "l2": (0, 0.01, 1, 10)}
TUNING: dict[str, dict[str, Any]] = {  # by the row's id, the one thing that it changes in `as-published`
    "as-published": {},
    "hand-set-genes": HAND_SET_GENES,
    "critic-by-sgd": {"critic_rate": None},
    "learning-rate:0.03": {"learning_rate": 0.03},
    "learning-rate:0.3": {"learning_rate": 0.3},
}
# SigLIP 2 costs five times as much for a photo, and fifty times for a text.
SIGLIP_SAMPLE = {"max_photos": 2000, "max_captions": 1, "corrupted_share": 0}


@dataclass(frozen=True)
class Planner:
    changes: dict[str, Any]
    seeds: int

    def row(
        self,
        experiment: str,
        variant: str,
        seeds: int | None = None,
        *,
        method: str = "network",
        row_id: str = "",
        about: str = "",
        control_id: str = "",
        x: float | None = None,
        settings: dict[str, Any] | None = None,
        **spec: Any,
    ) -> Planned:
        """A baseline or a control is fitted on the variant's encoders and photos, and its row has its own id.

        The user's changes apply to every row, except where the row itself sets the same thing.
        """
        own = VARIANTS[variant].changes | (settings or {})
        chosen = variant_settings(variant, **self.changes | own)
        row_id = row_id or (method if method in METHODS else variant)
        row = Row(id=row_id, experiment=experiment, control_id=control_id, x=x)
        baseline = (BASELINES | SURVEY_BASELINES).get(method)
        row.about = about or (baseline.about if baseline else METHODS[row.method].about) or VARIANTS[variant].about
        if is_published(chosen):
            row.about += f" {PUBLISHED_NOTE}"
        specs = [
            RunSpec(method=method, variant=variant, settings=chosen, seed=seed, **spec)
            for seed in range(seeds or self.seeds)
        ]
        return Planned(row, specs)


def table_iv(plan: Planner) -> Iterator[Planned]:
    yield from (plan.row("table4", variant) for variant in TABLE_IV)
    yield plan.row("table4", "vta-wgan", method="attention-off")


def published(plan: Planner) -> Iterator[Planned]:
    yield from (plan.row("table4-published", variant) for variant in (*TABLE_IV_PUBLISHED, "aan"))
    yield plan.row("published-inputs", "as-published", control_id="mean-parts")
    yield plan.row("published-inputs", "as-published", method="untrained", row_id="published-untrained")
    yield plan.row("published-inputs", "vta-wgan", 1, method="mean-parts")


def _corrupted(plan: Planner, experiment: str, variant: str, seeds: int | None = None, **row: Any) -> Planned:
    about = f"Model and probe retrained with noise of deviation {CORRUPTED.deviation:g} in every photo."
    return plan.row(experiment, variant, seeds, about=about, noise=CORRUPTED, scoring="classification", **row)


def corrupted(plan: Planner) -> Iterator[Planned]:
    yield from (_corrupted(plan, "table4-corrupted", variant) for variant in TABLE_IV)
    yield from published_corrupted(plan)


def published_corrupted(plan: Planner) -> Iterator[Planned]:
    return (_corrupted(plan, "table4-published-corrupted", variant) for variant in TABLE_IV_PUBLISHED)


def social(plan: Planner) -> Iterator[Planned]:
    yield plan.row("table4-social", "social-sm")
    yield from (plan.row(experiment, "social") for experiment in ("table4-social", "baselines", "controls"))


def social_parts(plan: Planner) -> Iterator[Planned]:
    for row_id, (variant, changes) in SOCIAL_PARTS.items():
        yield plan.row("table4-social", variant, row_id=row_id, settings=changes)
    yield plan.row("table4-social", "social", method="untrained", row_id="social-start")


def social_corrupted(plan: Planner) -> Iterator[Planned]:
    row = partial(_corrupted, plan, "table4-social-corrupted")
    yield from map(row, ("social-sm", "social"))
    yield from (row(variant, row_id=row_id, settings=changes) for row_id, (variant, changes) in SOCIAL_PARTS.items())
    yield from (row("vta-wgan", 1, method=method) for method in ("photo-features", "concatenated"))


def junk_tags(plan: Planner, junk: JunkTags) -> Iterator[Planned]:
    about = f"Trained on clean captions. The probe's captions each gain {junk.count} tags of other photos."
    row = partial(plan.row, "junk-tags", about=about, junk=junk, scoring="classification")
    yield from map(row, ("social-sm", "social"))
    yield row("vta-wgan", 1, method="concatenated")


def repairs(plan: Planner) -> Iterator[Planned]:
    return (plan.row("repairs", variant) for variant in REPAIRS)


def baselines(plan: Planner) -> Iterator[Planned]:
    yield plan.row("baselines", "vta-wgan")
    for name in BASELINES:
        experiment, seeds = ("controls", 1) if name == "linear-cca" else ("baselines", None)  # CCA has no chance in it
        yield plan.row(experiment, "vta-wgan", seeds, method=name)


def controls(plan: Planner) -> Iterator[Planned]:
    yield plan.row("controls", "vta-wgan")
    for method in INPUTS:
        yield plan.row("controls", "vta-wgan", 1, method=method)
    yield plan.row("controls", "vta-wgan", 1, method="untrained", row_id="warm-start")
    yield plan.row("controls", "cold-start", 1, method="untrained")


def siglip(plan: Planner) -> Iterator[Planned]:
    about = f"Trained from scratch on {SIGLIP_SAMPLE['max_photos']:,} photos at most, with one caption each."
    yield plan.row("siglip", "default", 1, row_id="default-on-a-sample", about=about, settings=SIGLIP_SAMPLE)
    yield plan.row("siglip", "default", 1, method="pretrained", row_id="pretrained:SigLIP 2")
    yield plan.row("siglip", "vta-wgan", 1, row_id="vta-wgan-on-a-sample", about=about, settings=SIGLIP_SAMPLE)


def sweeps(plan: Planner) -> Iterator[Planned]:
    for setting, values in SWEEPS.items():
        for value in values:
            yield plan.row(f"sweep-{setting}", "vta-wgan", 1, x=value, settings={setting: value})


def tuning(plan: Planner) -> Iterator[Planned]:
    for row_id, change in TUNING.items():
        yield plan.row("tuning", "as-published", 1, row_id=row_id, settings=change, scoring="validation")


def damage(plan: Planner) -> Iterator[Planned]:
    for variant in ("vta-wgan", "trusting-fusion", "damage-critic"):
        yield plan.row("damage", variant, scoring="damage")


def doubt(plan: Planner) -> Iterator[Planned]:
    row = partial(plan.row, "doubt", "default", 1, scoring="damage")
    about = "The built-in run, which leaves out a caption that does not fit."
    yield row(method="built-in", about=about, control_id="default-without-doubt")
    yield row(method="default-without-doubt")


def survey(plan: Planner) -> Iterator[Planned]:
    yield plan.row("survey", "vta-wgan", method=TUNED_NETWORK, row_id="tuned-alike")
    for name in chain(*FAMILIES.values()):
        variant, method = (name, TUNED_NETWORK) if name in VARIANTS else ("vta-wgan", name)
        yield plan.row("survey", variant, method=method)


PARTS: dict[str, Callable[[Planner], Iterator[Planned]]] = {
    "table4": table_iv,
    "published": published,
    "corrupted": corrupted,
    "published-corrupted": published_corrupted,
    "social": social,
    "social-parts": social_parts,
    "social-corrupted": social_corrupted,
    "repairs": repairs,
    "baselines": baselines,
    "controls": controls,
    "siglip": siglip,
    "sweeps": sweeps,
    "tuning": tuning,
    "damage": damage,
    "doubt": doubt,
    "survey": survey,
}
USUAL_PARTS = tuple("table4 published corrupted social repairs baselines controls siglip sweeps tuning".split())


def named_method(plan: Planner, name: str) -> Planned:
    """A variant, a baseline, a fusion file in place of VTA+WGAN's fusion, or a file of vectors."""
    file = Path(name).expanduser()
    if file.suffix == ".py":
        settings = pinned({"fusion": file})
        about = f"VTA+WGAN with the fusion {settings['fusion']}."
        return plan.row("named", "vta-wgan", row_id=f"fusion:{file.name}", about=about, settings=settings)
    if file.suffix.lower() in VECTOR_SUFFIXES:
        row_id, about = f"vectors:{file.name}", about_vectors(file)
        return plan.row("named", "vta-wgan", 1, method="vectors", row_id=row_id, about=about, vectors=file.resolve())
    return _by_name(plan, "named", name)


def _by_name(plan: Planner, experiment: str, name: str, **row: Any) -> Planned:
    """A variant, a baseline, or frozen features."""
    if canonical(name) in VARIANTS:
        return plan.row(experiment, canonical(name), **row)
    if name in (*INPUTS, "mean-parts"):
        return plan.row(experiment, "vta-wgan", 1, method=name, **row)
    for baseline in BASELINES | SURVEY_BASELINES:
        if canonical(name) in (baseline, canonical(METHODS[baseline].title)):
            return plan.row(experiment, "vta-wgan", method=baseline, **row)
    raise EaanError(
        f"There is no method named {name!r}. Give a fusion's .py file, "
        f"a {' or '.join(VECTOR_SUFFIXES)} file of vectors, "
        f"or one of: {', '.join([*VARIANTS, *BASELINES, *SURVEY_BASELINES, *INPUTS, 'mean-parts'])}."
    )


def ablate(
    datasets: Sequence[Dataset],
    out: Path,
    parts: Sequence[str] = USUAL_PARTS,
    seeds: int = 3,
    changes: dict[str, Any] | None = None,
    probe_photos: int | None = None,
    workers: Workers | None = None,
    progress: Progress = quiet,
    methods: Sequence[str] = (),
    junk_from: Dataset | None = None,
) -> Results:
    if unknown := [part for part in parts if part not in PARTS]:
        raise EaanError(f"There is no part named {unknown[0]!r}. Choose from {', '.join(PARTS)}.")
    planner = Planner(changes or {}, seeds)
    plan = [row for part in parts for row in PARTS[part](planner)]
    named = [named_method(planner, name) for name in dict.fromkeys(methods)]
    titles = [one.row.name for one in named]
    if twice := [title for title in titles if titles.count(title) > 1]:
        raise EaanError(f"Two methods are named {twice[0]}. Leave one out, or rename its file.")
    plan += named
    if junk_from:
        plan += junk_tags(planner, JunkTags.of(junk_from))
    if _why_no_classification(datasets):  # those rows have only a classification score
        plan = [row for row in plan if row.specs[0].scoring not in ("classification", "damage")]
    data = {data.name: data.fingerprint for data in datasets}
    setup = Setup(kind="ablation", data=data, changes=planner.changes, probe_photos=probe_photos)
    return fill_table(plan, datasets, setup, out, workers or Workers(), progress)


def _why_no_classification(datasets: Sequence[Dataset]) -> str:
    """Empty if the pairs of any test split can be classified."""
    test_sets = [prepare_set(data, set()) for data in datasets if data.pairs("test")]
    if not test_sets:
        return "No dataset has a test split with captions."
    if any(one.classes for one in test_sets):
        return ""
    return " ".join(f"{one.name}: {one.notes['classification']}" for one in test_sets)


def noisy_data(
    datasets: Sequence[Dataset],
    out: Path,
    seeds: int = 1,
    changes: dict[str, Any] | None = None,
    workers: Workers | None = None,
    progress: Progress = quiet,
    methods: Sequence[str] = FIGURE_4,
    tuned_in: Path | None = None,
) -> Results:
    """Figure 4: mAP against the share of noisy photos, with the model and the probe retrained each time."""
    if why := _why_no_classification(datasets):
        raise EaanError(f"Figure 4 plots mAP, which needs labels that it can be measured on. {why}")
    planner, plan = Planner(changes or {}, seeds), []
    for deviation in (10, 50):
        for share in (0, 1 / 3, 2 / 3, 1):
            experiment = f"noise-{deviation}"
            common: dict[str, Any] = {"x": round(100 * share), "scoring": "classification"}
            common["noise"] = Noise(deviation=deviation, share=share) if share else None
            plan += [_by_name(planner, experiment, name, **common) for name in dict.fromkeys(methods)]
    if unable := [one.row.name for one in plan if one.specs[0].method in SURVEY_BASELINES]:
        raise EaanError(f"{unable[0]} cannot be retrained on noisy photos. Of the baselines, the paper's can.")
    data = {data.name: data.fingerprint for data in datasets}
    setup = Setup(kind="noisy data", data=data, changes=planner.changes, probe_photos=None)
    return fill_table(plan, datasets, setup, out, workers or Workers(), progress, tuned_in)
