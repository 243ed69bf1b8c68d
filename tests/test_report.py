"""A report on the user's own results."""

import html
import re
import shlex
import sys
from pathlib import Path

from eaan.figures.lineage import runs_by_digest, story_of
from eaan.figures.reproducing import commands
from eaan.home import ASSETS
from eaan.training.loop import train
from eaan.workspace import registry
from eaan.workspace.results import RESULTS, Provenance, Results
from eaan.workspace.runs import find_run, open_run


def test_it_is_about_them_and_its_commands_rerun(cli, small, tmp_path, monkeypatch):
    monkeypatch.setattr("eaan.experiments.labelling.REPEATS", 1)
    monkeypatch.chdir(tmp_path)
    parent = find_run("vta-wgan")
    settings = parent.config.settings.changed(steps=1, batch=8, corrupted_share=0)
    child = train([small], tmp_path / "runs" / "child", settings, parent=parent)
    registry.remember("runs", child.folder)
    runs = ["--run", child.folder, "--run=vta-wgan"]
    first = cli("evaluate", small.root, *runs, "--out", tmp_path / "out" / "scores", "--json")
    cli("report", "--results", "scores", "--out", "report.html")

    page = html.unescape(Path("report.html").read_text("utf-8").partition("<body>")[2])
    assert re.findall("<h2.*?>(.*?)<", page)[:2] == ["Findings", "Runs"]
    assert re.findall("<h3>On (.*?):", page) == ["the results scores"]
    assert "than the run that it started from" in page and 'id="Evolution"' not in page
    assert "child started from vta-wgan, trained on 11,117 photos" in page and parent.config.terms[0] in page
    assert str(tmp_path) not in page

    Path("DATA").symlink_to(small.root.parent)
    for line in re.search("<pre>(.*?)</pre>", page, re.DOTALL)[1].splitlines()[1:]:
        again = cli(*shlex.split(line)[1:], "--json")
    assert open_run(Path("child-again")).config.settings == settings
    assert again["rows"][0]["id"] == "run:child-again"
    assert again["rows"][0]["scores"] == first["rows"][0]["scores"]


def test_the_defaults_story_counts_its_parents_photos():
    story = story_of(find_run("default"), runs_by_digest())
    assert "trained on 2,400 photos" in story and "started from vta-wgan, trained on 11,117 photos" in story


def test_results_from_python_get_a_command_and_not_the_interpreters_arguments(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["ipykernel_launcher.py", "-f", "kernel.json"])
    results = Results.read(ASSETS / "results" / "gallery-examples" / RESULTS)
    results.made_by = [Provenance()]
    lines = commands({"mine": results}, {}, runs_by_digest())
    assert lines[-1] == "eaan evaluate --out mine-again built-in --run default --run vta-wgan"
