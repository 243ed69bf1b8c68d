"""The public functions, as the shipped notebook uses them."""

import ast
import dataclasses
import subprocess
import sys

import nbformat
from IPython.core.formatters import DisplayFormatter

import eaan
from eaan.home import APP_ROOT

HOSTILE = "<script>alert(1)</script> a castle for $5 or $6"


def drawn(value):
    return DisplayFormatter().format(value)[0].get("text/html")


def test_the_notebook_runs_and_its_values_draw_themselves(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("eaan.experiments.labelling.REPEATS", 1)
    monkeypatch.setattr("eaan.experiments.judging.MOST_PHOTOS", 2)  # it would load SigLIP 2
    notebook = nbformat.read(APP_ROOT / "docs" / "notebook.ipynb", 4)
    nbformat.validate(notebook)
    first, *cells = (cell.source for cell in notebook.cells if cell.cell_type == "code")
    exec(first, names := {})
    names |= {"DATA": small.root, "STEPS": 1}
    shown = []
    for cell in cells:
        *statements, last = map(ast.unparse, ast.parse(cell).body)
        exec("\n".join(statements), names)
        shown.append(drawn(eval(last, names)))
    found, explanation, results, frame = shown
    assert found.count("<img") == 4 and "horse" in found
    assert 'class="overlay"' in explanation and 'class="verdict"' in explanation
    assert "<th>my-run" in results and ">mAP</td>" in results
    assert "margin" in frame

    names["results"].rows[0].id = f"run:{HOSTILE}"
    explained = eaan.load("vta-wgan").explain(small.photos[0].path, HOSTILE)
    for html in (drawn(names["results"]), drawn(explained)):
        assert "<script" not in html and "&lt;" in html and "mathjax_ignore" in html
    assert {"regions", "words", "match", "vector", "phrases", "reading"} <= dataclasses.asdict(explained).keys()


def test_every_public_name_is_there():
    assert [getattr(eaan, name).__name__ for name in eaan.__all__] == eaan.__all__


def test_importing_eaan_loads_no_library():
    script = "import sys, eaan; print(*{'numpy', 'pydantic', 'torch'} & set(sys.modules), 'train' in dir(eaan))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "True\n"
