"""The app in Chromium, against the smallest apps that Streamlit can serve."""

import statistics
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import Locator, Page
from safetensors.numpy import save_file

import eaan
from benchmarks.search import synthetic_vectors
from benchmarks.timing import Ratio, medians, seconds
from eaan.explore import index, searching
from eaan.explore.arrays import EmbeddingInfo
from eaan.explore.gallery import BUILT_IN, GALLERY, SPACES, Gallery, find_gallery, open_embedded, vectors_name
from eaan.explore.layout import principal_plane
from eaan.home import APP_ROOT, workspace
from eaan.workspace.registry import folder_for
from eaan.workspace.runs import find_run
from scripts.browser import MAP_DRAWN, chromium, lasso, serve, settle

ONE_LINE = 'import streamlit as st, time; st.title(time.time()); st.button("Again")'
AS_IT_COMES = "--runner.postScriptGC=true"
BARE_MAP = """import numpy as np, plotly.graph_objects as go, streamlit as st
st.title("Map")
x, y = np.load({file!r}).T
st.plotly_chart(go.Figure(go.Scattergl(x=x, y=y, mode="markers", marker_size=2)).update_layout(height=520))"""
DRAWN = "document.querySelector('.js-plotly-plot')?._fullLayout?._plots?.xy?._scene?.scatter2d"
SHOWN_ROWS = "[...document.querySelectorAll('.hit')].map(hit => hit.dataset.row).join()"
# From a click until the page has changed, its script has finished and the next frame is painted.
CLICK = """element => new Promise(resolve => {
    const app = document.querySelector('[data-testid="stApp"]'), started = performance.now();
    const shown = () => app.querySelector('h1')?.textContent + app.querySelector('img.overlay')?.src, before = shown();
    new MutationObserver((_, observer) => {
        if (app.dataset.testScriptState != 'notRunning' || shown() == before) return;
        observer.disconnect();
        requestAnimationFrame(() => setTimeout(() => resolve((performance.now() - started) / 1000)));
    }).observe(app, {attributes: true, childList: true, characterData: true, subtree: true});
    element.click();
})"""
# From a click until something is painted, in the page or in a component's shadow tree.
UNTIL = """(element, selector) => new Promise(resolve => {
    const started = performance.now(), inner = () => [...document.querySelectorAll('.stBidiComponent *')];
    const poll = () => [document, ...inner().map(host => host.shadowRoot)].some(root => root?.querySelector(selector))
        ? setTimeout(() => resolve((performance.now() - started) / 1000)) : requestAnimationFrame(poll);
    element.click();
    requestAnimationFrame(poll);
})"""
# From the release of the next lasso until a page of its photos is painted.
TIME_LASSO = """map => { window.lassoTime = new Promise(resolve => map.addEventListener('pointerup', event => {
    const poll = () => map.querySelectorAll('.hit img').length == 9
        ? setTimeout(() => resolve((performance.now() - event.timeStamp) / 1000)) : requestAnimationFrame(poll);
    requestAnimationFrame(poll);
}, {once: true})) }"""
MAP_VIEWS = {"Photos against captions": f"{MAP_DRAWN} .bar", "Captions that fit worst": ".photo-grid .hit"}


def _script(text: str) -> Path:
    (file := workspace() / "yardstick.py").write_text(text)
    return file


def _click(page: Page, target: Locator) -> float:
    took = target.evaluate(CLICK)
    settle(page)
    return took


def _until(page: Page, target: Locator, selector: str) -> float:
    """From a click until something shows."""
    took = target.evaluate(UNTIL, selector)
    settle(page)
    return took


def _warm(page: Page, url: str) -> None:
    page.goto(f"{url}/search?q=a+dog")  # needs the models
    settle(page)


def starting() -> Iterator[Ratio]:
    with chromium() as browser:

        def start(script: Path, content: str) -> None:
            with serve(script) as url, browser.new_page() as page:
                page.goto(url)
                page.wait_for_selector(content)

        ours, theirs = medians(
            lambda: start(APP_ROOT / "app.py", "img.overlay"), lambda: start(_script(ONE_LINE), "h1"), repeats=3
        )
    yield Ratio("Cold start to the first attention map", ours, "a one-line Streamlit app", theirs, "at most 3×")


def switching() -> Iterator[Ratio]:
    """The one-line app runs twice: as Streamlit comes, and without the garbage collection that our app turns off."""
    with (
        chromium() as browser,
        serve() as url,
        serve(_script(ONE_LINE), AS_IT_COMES) as plain_url,
        serve(_script(ONE_LINE)) as tuned_url,
    ):
        page, plain, tuned = (browser.new_page() for _ in range(3))
        _warm(page, url)
        for bare, address in ((plain, plain_url), (tuned, tuned_url)):
            bare.goto(address)
            settle(bare)
        links = page.get_by_test_id("stSidebarNav").get_by_role("link")
        times: dict[str, list[float]] = {}
        for _ in range(16):
            for link in links.all():
                title = link.inner_text().split()[-1]
                times.setdefault(title, []).append(_click(page, link))
                if title == "Attention":
                    times.setdefault("phrase", []).append(_click(page, page.get_by_role("radio", name="horse")))
                    _click(page, page.get_by_role("radio", name="All phrases"))  # the choice outlasts the page
                if title == "Map":
                    for view, shown in MAP_VIEWS.items():
                        tab = page.get_by_role("tab", name=view)
                        times.setdefault(f"the Map's “{view}”", []).append(_until(page, tab, shown))
                    _until(page, page.get_by_role("tab", name="Map"), f"{MAP_DRAWN} .own")
                for name, bare in (("plain", plain), ("tuned", tuned)):
                    times.setdefault(name, []).append(_click(bare, bare.get_by_role("button", name="Again")))
    typical = {name: statistics.median(some[1:]) for name, some in times.items()}
    rerun, tuned_rerun, phrase = (typical.pop(name) for name in ("plain", "tuned", "phrase"))
    yield Ratio("Pick a phrase", phrase, "a rerun of the one-line app", rerun, "at most 3×")
    for title in sorted(typical, key=typical.__getitem__):
        yield Ratio(f"Switch to {title}", typical[title], "the same", rerun, "at most 3×")
    yield Ratio("The one-line app with our Streamlit settings", tuned_rerun, "the same", rerun, "")


def _synthetic_gallery(count: int) -> np.ndarray:
    """The built-in photos over and over, with synthetic vectors and coordinates."""
    real, run, vectors = find_gallery(BUILT_IN), find_run("default"), synthetic_vectors(count)
    info = real.info.model_copy(update={"source": real.source, "root": real.source, "photos": count})
    gallery = Gallery(folder_for("galleries", "synthetic"), info)
    gallery.folder.mkdir(parents=True)
    real.table.sample(count, replace=True, random_state=0, ignore_index=True).to_parquet(gallery.table_file)
    points, file = principal_plane(vectors.astype(np.float32)), gallery.folder / vectors_name(gallery, run)
    arrays = {"joint": vectors, "match": np.zeros(count, np.float32), **{f"map.{space}": points for space in SPACES}}
    save_file(arrays, file, {"info": EmbeddingInfo(weights=run.digest).model_dump_json()})
    index.build_index(file, "joint", np.arange(count), ["joint"])
    info.write(gallery.folder / GALLERY)  # last, so that it is newer than its photos and is trusted
    return points


def large_map() -> Iterator[Ratio]:
    """Its rows share 248 files, so the server has decoded many of a lasso's photos before."""
    np.save(file := workspace() / "points.npy", _synthetic_gallery(160_000))
    (bare_map := workspace() / "bare_map.py").write_text(BARE_MAP.format(file=str(file)))
    with (
        chromium() as browser,
        serve() as url,
        serve(bare_map) as bare_url,
        serve(_script(ONE_LINE), AS_IT_COMES) as plain_url,
    ):
        page, plain = browser.new_page(viewport={"width": 1280, "height": 800}), browser.new_page()
        _warm(page, url)

        def draw_bare() -> None:
            page.goto(bare_url)
            page.wait_for_function(DRAWN, timeout=120_000)
            page.screenshot()  # returns once the frame is painted

        def draw_ours() -> None:
            page.goto(f"{url}/map?gallery=synthetic")
            page.wait_for_selector(MAP_DRAWN, timeout=120_000)
            page.screenshot()

        theirs, ours = medians(draw_bare, draw_ours, repeats=3)
        plain.goto(plain_url)
        settle(plain)
        lassos, reruns = [], []
        for left in (0.25, 0.35, 0.45, 0.55, 0.65):
            page.locator(".photo-map").evaluate(TIME_LASSO)
            lasso(page, left, 0.3, left + 0.1, 0.7)
            lassos.append(page.evaluate("lassoTime"))
            settle(page)
            reruns.append(_click(plain, plain.get_by_role("button", name="Again")))
    work = "First draw of 160,000 synthetic points, with all thumbnails"
    yield Ratio(work, ours, "a bare Plotly WebGL scatter", theirs, "at most 1.5×")
    lasso_time, rerun = statistics.median(lassos), statistics.median(reruns)
    yield Ratio("A lasso there, until its photos show", lasso_time, "a rerun of the one-line app", rerun, "at most 3×")


def ten_visitors() -> Iterator[Ratio]:
    """Each browser must show exactly the rows that the library finds for its own caption."""
    things = ["horse", "kitten", "boat", "guitar", "cup", "butterfly", "castle", "fish", "flower", "bridge", "parrot"]
    model = eaan.load()
    embedded = open_embedded(find_gallery(BUILT_IN), model.run)
    right, everything = {}, embedded.gallery.with_labels([])
    for thing in things:
        close, others = searching.search(model, embedded, None, f"a {thing}", 12, everything).ranking.by_closeness()
        right[thing] = ",".join(str(hit.row) for hit in close + others)
    with chromium() as browser, serve() as url:
        pages = [browser.new_page() for _ in things[1:]]
        for page in pages:
            _warm(page, url)

        def ask(chosen: list[tuple[Page, str]]) -> None:
            for page, thing in chosen:
                page.get_by_label("Search for").fill(f"a {thing}")
                page.keyboard.press("Enter")
            for page, thing in chosen:
                page.wait_for_function(f"{SHOWN_ROWS} == '{right[thing]}'")

        alone = seconds(lambda: ask([(pages[0], things[0])]))
        together = seconds(lambda: ask(list(zip(pages, things[1:], strict=True))))
    yield Ratio("Ten browsers search at once, each checked", together, "one browser", alone, "right answers")
