"""The layout that the docs promise."""

import ast
import graphlib
import json
import subprocess
import sys
import zipfile

import pytest

from eaan.home import APP_ROOT, ASSETS
from eaan.workspace.registry import is_built_in
from eaan.workspace.results import RESULTS, Results, list_results
from eaan.workspace.runs import open_run
from scripts import results_doc

LAYERS = [
    "cli",
    "ui",
    "api",
    "figures",
    "manage",
    "explore",
    "experiments",
    "inference",
    "baselines",
    "training",
    "metrics",
    "workspace",
    "model",
    "encoders",
    "outlines",
    "data",
]


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_down_the_layers(layer):
    files = [*(APP_ROOT / "eaan" / layer).rglob("*.py"), *(APP_ROOT / "eaan").glob(f"{layer}.py")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text("utf-8")))]
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    barred = (*(f"eaan.{above}" for above in LAYERS[: LAYERS.index(layer)]), *["streamlit"] * (layer != "ui"))
    assert files
    assert [name for name in imported if name.startswith(barred)] == []


def ui_imports():
    """Each module of eaan.ui, and those of them that it imports, even inside a function."""
    files = (APP_ROOT / "eaan" / "ui").rglob("[!_]*.py")
    modules = {".".join(file.relative_to(APP_ROOT).with_suffix("").parts): file for file in files}
    imports = {}
    for module, file in modules.items():
        nodes = [node for node in ast.walk(ast.parse(file.read_text("utf-8"))) if isinstance(node, ast.ImportFrom)]
        named = {node.module for node in nodes} | {f"{node.module}.{one.name}" for node in nodes for one in node.names}
        imports[module] = named & modules.keys()
    return imports


def test_the_ui_has_no_import_circle_and_pages_share_only_what_is_common():
    imports = ui_imports()
    graphlib.TopologicalSorter(imports).prepare()  # raises on a circle
    assert "eaan.ui.sidebar" in imports["eaan.ui.shell"]
    for module, imported in imports.items():
        if module.count(".") > 2:  # in a folder
            assert {name.split(".")[2] for name in imported} <= {"common", module.split(".")[2]}, module


def test_pages_open_without_waiting_for_torch():
    modules = ", ".join(ui_imports())
    script = f"import sys, eaan.cli, {modules}; print(*{{'torch', 'faiss', 'umap', 'sklearn'}} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip() == b""


def test_the_assets_are_small_and_every_photo_is_credited():
    assert sum(file.stat().st_size for file in ASSETS.rglob("*") if file.is_file()) < 62e6
    rows = [json.loads(line) for line in (ASSETS / "gallery" / "metadata.jsonl").read_text("utf-8").splitlines()]
    assert len(rows) >= 200
    assert all(row["author"] and row["licence"] and row["source"] for row in rows)


def test_a_wheel_carries_the_app_and_its_assets(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=APP_ROOT, check=True
    )
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    script = (
        "from streamlit.testing.v1 import AppTest; from eaan.home import APP_ROOT;"
        "app = AppTest.from_file(str(APP_ROOT / 'app.py'), default_timeout=60).run().switch_page('pages/map.py').run();"
        "print(APP_ROOT, len(app.exception) + len(app.error) + len(app.info))"
    )
    printed = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, stdout=subprocess.PIPE, text=True, check=True
    )
    assert printed.stdout.split() == [str(tmp_path / "eaan" / "_app"), "0"]
    assert (tmp_path / "eaan" / "_app" / ".streamlit" / "config.toml").exists()
    assert (tmp_path / "eaan" / "figures" / "report.html").exists()


def test_the_results_page_shows_the_shipped_results():
    text = "".join(file.read_text("utf-8") for file in results_doc.FILES)
    assert results_doc.filled(text) == text
    assert all(f"<!-- {name} -->\n|" in text for name in results_doc.tables())


def test_the_shipped_runs_are_the_ones_that_were_measured():
    measured = {name: Results.read(folder / RESULTS) for name, folder in list_results().items() if is_built_in(folder)}
    for folder in (ASSETS / "runs").iterdir():
        names = dict.fromkeys(("default", "vta-wgan"), ("default-run", "gallery-examples", "robustness"))
        names["as-published"] = ("ablations", "robustness")
        names["social"] = ("social-run",)
        for name in names.get(folder.name, ["robustness"]):
            assert any(open_run(folder).digest in row.weights for row in measured[name].rows)
