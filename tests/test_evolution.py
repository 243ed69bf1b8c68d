import os
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest

import eaan
from eaan.errors import EaanError
from eaan.experiments.evolution import evolve, plan_study
from eaan.experiments.fitness import Validation
from eaan.experiments.genes import breed
from eaan.figures import evolution as charts
from eaan.figures.importance import importance_text, importances
from eaan.figures.setting_words import WORDS
from eaan.home import ASSETS
from eaan.model.settings import Settings
from eaan.model.variants import variant_settings
from eaan.training.selection import choose_photos
from eaan.workspace import results
from eaan.workspace.jobs import find_job
from eaan.workspace.results import Score
from eaan.workspace.runs import list_runs, open_run
from eaan.workspace.search_space import PAPER_GENES, Choice, gene_set, parse_gene
from eaan.workspace.studies import (
    JOURNAL,
    STUDY,
    Comparison,
    Individual,
    Study,
    best_of,
    read_individuals,
    winner_folder,
)

OPTIONS = [
    "--variant=vta-wgan",
    "--population=4",
    "--generations=2",
    "--steps=10",
    "--set=batch=16",
    "--set=dim=32",
    "--set=hidden=32",
    "--fitness=recall",
]


def outline(individuals):
    return [(one.generation, one.genes, one.parents, one.status, one.fitness) for one in individuals]


def finished(folder):
    return [one for one in read_individuals(folder) if one.status == "done"]


@pytest.fixture(scope="module")
def study(small, quick):
    return plan_study([small], quick, population=4, generations=2, fitness="recall")


@pytest.fixture(scope="module")
def unbroken(small, study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies") / "unbroken"
    evolve([small], folder, study.model_copy(deep=True))
    return folder


def test_genes_have_a_range_and_a_resolution():
    assert parse_gene("margin", "0.1:0.5:0.2").values() == [0.1, 0.3, 0.5]
    assert parse_gene("margin", "0.001:1:1:log").values() == [0.001, 0.01, 0.1, 1]
    for bad in ("1:0:1", "0:1:0.5:log", "1:2", "a:b:c", "0:1:0"):
        with pytest.raises(EaanError, match="range"):
            parse_gene("margin", bad)


def test_choices_and_switches_are_genes():
    assert parse_gene("warm_start", "on, off,true").values() == [True, False]
    assert parse_gene("dim", "64,256").values() == [64, 256]
    for name, text, message in (("prior", "gaussian,flat", "prior"), ("lstm", "1,true", "two choices")):
        with pytest.raises(EaanError, match=message):
            parse_gene(name, text)
    genes = {"regulariser": Choice(choices=("none", "gan", "wgan"))}
    children = breed(genes, 40, 0, 1, [scored(0, {"regulariser": "none"}, 1)])
    assert {child.genes["regulariser"] for child in children} == {"none", "gan", "wgan"}


def test_the_default_genes_suit_the_variant_and_every_setting_has_words():
    assert gene_set("default", Settings()).keys() > PAPER_GENES.keys() | {"learning_rate", "alignment_weight"}
    published = gene_set("default", variant_settings("as-published"))
    assert "alignment_weight" not in published
    assert 0.1 in published["learning_rate"].values()
    assert all(parse_gene(name, str(gene)) == gene for name, gene in gene_set("wide", Settings()).items())
    assert WORDS.keys() == Settings.model_fields.keys()


def scored(number, genes, fitness, generation=0, parents=()):
    return Individual(
        id=number,
        generation=generation,
        genes=genes,
        parents=parents,
        status="done",
        fitness=fitness,
        seconds=0,
        error="",
    )


def test_importances_name_the_gene_that_matters_unless_seeds_move_the_fitness_as_far():
    study = Study.read(ASSETS / "studies" / "recorded" / STUDY)
    study.genes, study.repeats = PAPER_GENES | {"lstm": Choice(choices=(True, False))}, [5, 5.1, 5.2]
    drawn = [child.genes for child in breed(study.genes, 40, 0, 0, [])]
    individuals = [scored(n, genes, 10 * genes["margin"] + n / 100) for n, genes in enumerate(drawn)]
    found = importances(study, individuals + individuals[:9])
    assert (found.genomes, found.genes[0].gene, found.clear()) == (40, "margin", ["margin"])
    study.repeats = [2, 5, 8]
    assert importance_text(importances(study, individuals)).startswith("No gene can be said to matter")
    assert importances(study, individuals[:5]).genes == []


def test_a_gene_that_separates_the_fitness_ranks_first():
    folder = ASSETS / "studies" / "recorded"
    study, individuals = Study.read(folder / STUDY), read_individuals(folder)
    by_fusion = {kind: [one.fitness for one in individuals if one.genes["fusion"] == kind] for kind in ("skip", "tanh")}
    assert min(by_fusion["skip"]) > max(by_fusion["tanh"])
    assert importances(study, individuals).clear()[0] == "fusion"
    next(one for one in individuals if one.fitness == min(by_fusion["tanh"])).fitness = 0  # a collapse hides nothing
    assert importances(study, individuals).clear()[0] == "fusion"
    for one in individuals:
        one.fitness = np.random.default_rng(one.id).normal(60, 5)
    assert importances(study, individuals).clear() == []


def test_a_comparison_counts_the_photos_error_and_without_it_has_no_verdict():
    comparison = Comparison.read(Path(__file__).parent / "released" / "comparison.json")
    assert charts.comparison_verdicts(comparison)[0] == "Evolution's difference from random search is untested (+0.6)."
    assert charts.comparison_table(comparison)["Settings"][0] == "Evolution"

    def verdicts(photos_error):
        for name, fitness in comparison.fitness.items():
            draws = np.r_[0, np.random.default_rng(len(name)).normal(0, photos_error, 200)]
            comparison.scores[name] = Score.of(np.array(fitness)[:, None] + draws)
        return charts.comparison_verdicts(comparison)

    comparison.test_set = results.TestSet(name="pets", fingerprint="", photos=9, left_out=0, classes=[], notes=[])
    assert verdicts(0.01)[0] == "Evolution is better than random search (+0.6 ± 0.4)."
    assert verdicts(0.5)[0].startswith("Evolution shows no clear difference from random search")
    comparison.fitness["Default settings"].pop()
    assert comparison.gap("Default settings") is None


def test_a_released_study_of_a_switch_opens_as_one_of_a_choice():
    folder = Path(__file__).parent / "released" / "switch-study"
    study, individuals = Study.read(folder / STUDY), read_individuals(folder)
    assert study.genes["fusion"] == Choice(choices=("tanh", "skip"))
    assert {study.settings.changed(**one.genes).fusion for one in individuals} == {"tanh", "skip"}
    assert charts.genes_table(study, individuals[0])["Gene"].tolist()[-1] == "Fusion"


def test_the_few_label_fitness_learns_from_training_photos_and_scores_validation_ones(small):
    few = Validation.of([small]).set_for("few-label-map")
    assert [{photo.split for photo in split} for split in (few.train, few.test)] == [{"train"}, {"val"}]


def test_spare_recall_scores_neither_trained_nor_test_photos(small, quick):
    trained, val = choose_photos([small], quick.changed(max_photos=20))
    photos = {photo.digest for photo in Validation.of([small], 20).set_for("spare-recall").test}
    assert len(photos) == len(val) + len(small.pairs("train")) - 20
    assert photos.isdisjoint(photo.digest for photo in trained + small.split("test"))


def test_breeding_is_repeatable_elitist_and_climbs():
    def fitness(genes):
        return -abs(genes["margin"] - 0.7) - abs(genes["gsteps"] - 2) / 4 - abs(genes["dsteps"] - 4) / 4

    previous, best, means = [], [], []
    for generation in range(10):
        children = breed(PAPER_GENES, 12, 5, generation, previous)
        assert children == breed(PAPER_GENES, 12, 5, generation, previous[::-1])
        assert all(set(child.parents) <= {one.id for one in previous} for child in children)
        previous = [
            scored(12 * generation + n, genes, fitness(genes), generation, parents)
            for n, (genes, parents) in enumerate(children)
        ]
        best.append(best_of(previous).fitness)
        means.append(sum(one.fitness for one in previous) / 12)
    assert best == sorted(best)
    assert means[-1] > means[0] + 0.3


def test_most_children_keep_the_two_choices_that_made_their_parent():
    genes = gene_set("wide", Settings())
    parent = scored(0, {name: gene.values()[0] for name, gene in genes.items()}, 1)
    children = breed(genes, 400, 0, 1, [parent])[1:]
    assert np.mean([child.genes["fusion"] == "skip" and child.genes["warm_start"] for child in children]) > 0.7


@pytest.mark.parametrize("name", ["recorded", "recorded-paper"])
def test_a_recorded_study_has_the_genomes_that_breeding_gives(name):
    study, everyone = Study.read(ASSETS / "studies" / name / STUDY), read_individuals(ASSETS / "studies" / name)
    parents = []
    for generation in range(study.generations):
        children = breed(study.genes, study.population, study.seed, generation, parents)
        parents = [one for one in everyone if one.generation == generation]
        assert [child.genes for child in children] == [one.genes for one in parents]


def test_a_study_records_lineage_reuses_scores_and_keeps_its_winner(cli, small, unbroken):
    result = cli("evolve", small.root, "--out", unbroken, *OPTIONS, "--json")
    individuals = result["individuals"]
    assert [one["generation"] for one in individuals] == [0] * 4 + [1] * 4
    elite, best = individuals[4], max(individuals[:4], key=lambda one: one["fitness"])
    assert (elite["genes"], elite["fitness"], elite["parents"], elite["seconds"]) == (
        best["genes"],
        best["fitness"],
        [best["id"]],
        0,
    )
    assert eaan.load(result["winner"]).run.config.settings.margin == best_of(read_individuals(unbroken)).genes["margin"]
    shutil.copytree(result["winner"], winner_folder(unbroken, 99))  # as an earlier best
    assert [run for run in list_runs().values() if run.is_relative_to(unbroken)] == [Path(result["winner"])]
    assert len(set(Study.read(unbroken / STUDY).repeats)) > 1
    assert "population was 4 and is now 5" in cli("evolve", small.root, "--out", unbroken, *OPTIONS, "--population=5")
    assert "gsteps" in cli("evolve", small.root, "--out", unbroken.with_name("new"), "--gene=gsteps=1:2:0.5")


def test_sigkill_and_a_torn_journal_lose_nothing(small, study, unbroken, tmp_path, spawn, until):
    process = spawn("-m", "eaan", "evolve", small.root, "--out", tmp_path, *OPTIONS)
    before = until(lambda: len(finished(tmp_path)) >= 2 and finished(tmp_path))
    process.kill()
    process.wait()
    assert len(finished(tmp_path)) < 8
    assert not any(run.is_relative_to(tmp_path) for run in list_runs().values())
    best = best_of(finished(tmp_path))  # in the middle of a generation too, the best shown is a run
    assert open_run(winner_folder(tmp_path, best.id)).config.settings == study.settings.changed(**best.genes)
    with (tmp_path / JOURNAL).open("a") as journal:
        journal.write('{"op_code":6,"work')
    with pytest.raises(EaanError, match="the data was"):
        evolve([small], tmp_path, study.model_copy(update={"data": []}))
    after = evolve([small], tmp_path, study.model_copy(deep=True))
    assert after[: len(before)] == before
    assert outline(after) == outline(read_individuals(unbroken))


def test_a_diverging_individual_fails_and_the_search_goes_on(small, quick, tmp_path):
    genes = {"learning_rate": parse_gene("learning_rate", "0.001:1e12:15:log")}
    study = plan_study(
        [small], quick.changed(optimiser="sgd", steps=5), genes=genes, population=4, generations=2, seed=1
    )
    individuals = evolve([small], tmp_path, study)
    assert {(one.genes["learning_rate"], one.status) for one in individuals} == {(0.001, "done"), (1e12, "failed")}
    assert all("diverged" in one.error for one in individuals if one.status == "failed")
    for some in ([], individuals, [one for one in individuals if one.status == "failed"]):
        assert len(charts.fitness_chart(study, some).data[-1].x) == sum(one.status == "failed" for one in some)
        assert len(charts.lineage_chart(study, some if len(some) == 8 else [], None).data) == 3
        assert charts.parallel_chart(study, some).data[0].dimensions[-1].label == "Fitness"


def test_a_study_fails_when_every_individual_does(cli, small, tmp_path):
    options = ["--set=optimiser=sgd", "--gene=learning_rate=1e12:1e13:1:log", "--population=2", "--generations=1"]
    assert "Every individual failed" in cli("evolve", small.root, "--out", tmp_path, *OPTIONS, *options)
    assert find_job(tmp_path).state == "failed"


def test_a_released_study_resumes_with_its_own_command(cli, small, tmp_path):
    """Its winner's weights are left out of the fixture, so they are trained again."""
    shutil.copytree(Path(__file__).parent / "released" / "study", out := tmp_path / "old")
    before = [one.model_dump() for one in read_individuals(out)]
    assert Study.read(out / STUDY).variant == "vta-wgan"
    assert Study.read(out / STUDY).made_by.command.startswith("eaan evolve --genes paper small")
    for options in ([*OPTIONS, "--steps=2", "--variant=default"], ["--generations=2"]):  # the first rewrites it
        result = cli("evolve", small.root, "--out", out, *options, "--population=2", "--json")
        assert result["individuals"][:2] == before
        assert len(result["individuals"]) == 4
    assert Study.read(out / STUDY).genes == PAPER_GENES
    assert open_run(Path(result["winner"])).config.settings.photo_encoder == "dinov2"


def test_fitness_needs_no_labels(small, quick):
    bare = replace(small, photos=tuple(replace(photo, labels=()) for photo in small.photos))
    assert (plan_study([small], quick).fitness, plan_study([bare], quick).fitness) == ("map", "recall")
    with pytest.raises(EaanError, match="needs a label"):
        plan_study([bare], quick, fitness="noisy-map")


def test_compare_gives_random_search_the_same_budget(cli, small, tmp_path, monkeypatch):
    monkeypatch.setattr("eaan.experiments.labelling.REPEATS", 1)
    monkeypatch.setattr("eaan.experiments.fitness.FEW_LABEL_SEEDS", [100])
    options = [*OPTIONS, "--population=2", "--steps=2", "--fitness=few-label-map", "--compare", "--json"]
    options += ["--genes=paper", "--gene=warm_start=on,off", "--gene=prior=gaussian,uniform"]
    result = cli("evolve", small.root, "--out", tmp_path, *options)
    comparison, trained = result["comparison"], {str(one["genes"]) for one in result["individuals"]}
    assert comparison["budget"] == len(trained) == len(read_individuals(next(tmp_path.glob("random-search-*"))))
    assert {name: len(scores) for name, scores in comparison["fitness"].items()} == dict.fromkeys(
        ["Default settings", "Evolution", "Random search"], 3
    )
    assert 0 not in comparison["seeds"]
    assert (comparison["measure"], comparison["test_set"]["photos"]) == ("few-label mAP", len(small.pairs("test")))
    assert all(len(score["seeds"]) == 3 and score["draws"] for score in comparison["scores"].values())
    won, settings = comparison["genes"]["Evolution"], open_run(Path(result["winner"])).config.settings
    assert list(won) == [*PAPER_GENES, "warm_start", "prior"]
    assert (won["warm_start"], won["prior"]) == (settings.warm_start, settings.prior)
    study, individuals = Study.read(tmp_path / STUDY), read_individuals(tmp_path)
    assert set(charts.genes_chart(study, individuals).data[-2].y) <= {"on", "off"}
    assert charts.parallel_chart(study, individuals).data[0].dimensions[-2].ticktext == ("gaussian", "uniform")


@pytest.fixture
def ray_nodes(tmp_path_factory):
    """Starts the nodes of a Ray cluster on loopback. The head has no CPUs, so that only workers train.

    The address is 127.0.0.2, since Ray would replace 127.0.0.1 with the machine's network address.
    """
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = {
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_health_check_initial_delay_ms": "0",
        "RAY_health_check_period_ms": "500",
        "RAY_health_check_timeout_ms": "2000",
    }
    common = [
        "start",
        "--block",
        "--node-ip-address=127.0.0.2",
        "--disable-usage-stats",
        "--object-store-memory=80000000",
        "--num-gpus=0",
    ]
    started = []

    def start(*options):
        command = [sys.executable, "-m", "ray.scripts.scripts", *common, *options]
        started.append(psutil.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True))
        assert any("--block" in line for line in started[-1].stdout)
        return started[-1]

    def kill(node):
        for process in [*node.children(recursive=True), node]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        node.wait()
        started.remove(node)

    start("--head", f"--port={port}", "--num-cpus=0", "--include-dashboard=false")
    yield (
        f"127.0.0.2:{port}",
        lambda: start(f"--address=127.0.0.2:{port}", "--num-cpus=1"),
        kill,
        environment | {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"},
    )
    for node in started[::-1]:
        kill(node)


def test_a_ray_worker_killed_mid_generation_loses_nothing(small, unbroken, tmp_path, ray_nodes, spawn, until):
    address, start_worker, kill, environment = ray_nodes
    worker = start_worker()
    driver = spawn(
        "-m", "eaan", "evolve", small.root, "--out", tmp_path, *OPTIONS, "--ray-address", address, **environment
    )
    until(lambda: finished(tmp_path))
    kill(worker)
    assert len(finished(tmp_path)) < 4
    start_worker()
    assert driver.wait(180) == 0
    assert outline(read_individuals(tmp_path)) == outline(read_individuals(unbroken))
