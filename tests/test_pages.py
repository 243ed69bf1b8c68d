"""Every page and tab from the entry point, without a browser."""

import sys

import pytest
from streamlit import config

from eaan.home import ASSETS
from eaan.ui.common.access import is_direct
from eaan.ui.common.navigation import PAGES
from eaan.workspace import registry
from eaan.workspace.results import RESULTS, Results
from tests.opening import open_page, small_table

LOCAL = {"Host": "localhost:8501", "Origin": "http://localhost:8501"}


@pytest.mark.parametrize(
    ("name", "state"),
    [
        *((name, {}) for name in PAGES),
        *(("ablations", {"tab": tab}) for tab in ("Examples", "Your pair", "Sweeps", "Prior", "The paper's tables")),
        *(("evolution", {"study-view": view}) for view in ("Genes", "Parallel coordinates", "Lineage", "Table")),
        ("robustness", {"protocol": "Retrained on noise (Figure 4)"}),
        ("robustness", {"protocol": "Curves", "given": "photo"}),
        ("robustness", {"run": "vta-wgan", "protocol": "Live bench", "bench-corruption": "typos", "bench-severity": 5}),
        ("evolution", {"own-study": True}),
    ],
)
def test_every_view_is_full_on_first_start(name, state):
    app = open_page(name, **state)
    assert [alert.value for alert in [*app.error, *app.info]] == []
    assert app.title[0].value in ("EAAN Explorer", PAGES[name][0])


def test_every_experiment_has_a_table_with_verdicts():
    app = open_page("ablations")
    experiments = app.selectbox(key="experiment").options
    assert len(experiments) >= 8
    for experiment in experiments:
        app.selectbox(key="experiment").select(experiment).run()
        assert "reference" in small_table(app).iloc[:, -1].tolist()
    assert "eaan ablate" in open_page("ablations", methods=True).code[0].value


def test_the_choice_of_rows_survives_a_change_of_tab_and_is_in_the_link():
    app = open_page("ablations")
    app.multiselect[0].set_value(["VTA", "DSPN"]).run()
    for tab in ("Examples", "Compare"):
        app.session_state["tab"] = tab
        warnings = [one.value for one in app.run().warning]
        assert ["keep no examples" in one for one in warnings] == [True] * (tab == "Examples")
    assert small_table(app)["Method"].tolist() == ["VTA", "DSPN"]
    assert any('"rows": "VTA,DSPN"' in one.proto.body for one in app.get("html"))


def test_the_report_holds_what_is_ticked_and_the_users_results_are_ticked_whatever_was_viewed(monkeypatch):
    def reported():
        app.button(key="report").click().run()
        *_, folders, studies, star = calls[-1]
        return [folder.name for folder in folders], len(studies), star is not None

    Results.read(ASSETS / "results" / "default-run" / RESULTS).write(registry.folder_for("results", "mine") / RESULTS)
    calls = []
    monkeypatch.setattr("eaan.figures.report.report_html", lambda *arguments: calls.append(arguments) or "")
    app = open_page("ablations", results="ablations", run="vta-wgan")
    assert reported() == (["mine"], 0, True)
    for key in ("results-mine", "pair", "built-in-False"):
        box = app.checkbox(key=f"report-{key}")
        box.set_value(not box.value)
    assert reported() == (list(registry.built_in("results")), len(registry.built_in("studies")), False)


def test_read_only_offers_no_jobs_or_paths(monkeypatch):
    assert open_page("data").text_input
    monkeypatch.setattr(sys, "argv", ["app.py", "--read-only"])
    for name in ("data", "train", "evolution", "workspace"):
        app = open_page(name)
        assert not app.text_input
        assert not [button for button in app.button if button.label in ("Rename", "Remove", "Empty the cache")]
        assert not [button for button in app.button if "Start" in button.label and not button.disabled]


@pytest.mark.parametrize(
    ("address", "headers", "direct"),
    [
        ("127.0.0.1", LOCAL, True),
        ("::1", {"host": "[::1]:8501"}, True),
        (None, LOCAL, False),
        ("0.0.0.0", LOCAL, False),
        ("127.0.0.1", LOCAL | {"X-Forwarded-For": "127.0.0.1"}, False),
        ("127.0.0.1", LOCAL | {"Origin": "https://demo.example"}, False),
        ("127.0.0.1", LOCAL | {"Host": "localhost.example:8501"}, False),
        ("127.0.0.1", LOCAL | {"Host": "localhost:9000"}, False),
    ],
)
def test_only_a_direct_local_visitor_is_the_owner(address, headers, direct):
    assert is_direct(address, 8501, headers) == direct


def test_the_defaults_are_private():
    assert config.get_option("server.address") == "127.0.0.1"
    assert not config.get_option("browser.gatherUsageStats")
    assert not config.get_option("server.showEmailPrompt")
