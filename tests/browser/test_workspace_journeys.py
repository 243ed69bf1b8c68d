"""Users' own data and jobs, as they meet them in Chromium."""

import re
from datetime import date

from playwright.sync_api import expect

from eaan.home import ASSETS
from eaan.workspace import jobs, studies
from scripts.browser import TRACES, go, pick, settle

DOG = ASSETS / "gallery" / "images" / "golden-retriever.webp"
HORSE = DOG.with_name("horse-snowy-mountains.webp")
POINTS = f"document.querySelector('.js-plotly-plot') && {TRACES}?.find(trace => trace.name == 'Individual')?.x?.length"
# Counts the frames in which the fitness chart shows no points, or is faded.
WATCH_FOR_BLINKS = """() => {
  window.blinks = 0;
  (function look() {
    const points = document.querySelectorAll('.st-key-steady-fitness .point');
    const shown = [...points].find(point => point.checkVisibility({visibilityProperty: true}));
    if (!shown || getComputedStyle(shown.closest('.stElementContainer') ?? document.body).opacity < 1) window.blinks++;
    requestAnimationFrame(look);
  })();
}"""


def upload(page, files):
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in files.items()]
    )


def test_an_upload_becomes_a_gallery_outlives_a_reload_and_is_removed(visit):
    page = visit("/data?run=vta-wgan")
    page.get_by_text("An upload").click()
    table = f"File;Caption;Pen\r\n{DOG.name};my dog;A\r\n{HORSE.name};007;B\r\ngone.jpg;lost".encode()
    upload(page, {DOG.name: DOG.read_bytes(), HORSE.name: HORSE.read_bytes(), "farm.csv": table})
    page.get_by_role("button", name="Use these files").click()
    skipped = page.get_by_test_id("stMetric").filter(has_text="Skipped")
    expect(skipped).to_contain_text("1")
    expect(page.get_by_role("combobox", name="Uploaded")).to_have_value(re.compile(rf"farm · .*{date.today().year}"))
    pick(page, "Labels", "Pen")
    expect(page).to_have_url(re.compile("choices="))
    page.reload()
    expect(page.get_by_test_id("stMetric").filter(has_text="Labels")).to_contain_text("2")
    page.get_by_role("button", name="Make it a gallery").click()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    page.reload()
    expect(skipped).to_contain_text("1")
    page.get_by_role("button", name="Use this gallery").click(timeout=120_000)
    expect(page).to_have_url(re.compile("gallery=farm"))
    upload(page, {"other.webp": DOG.read_bytes()})
    expect(page.get_by_role("button", name="Use these files")).to_be_visible()
    expect(skipped).to_have_count(0)
    expect(page.get_by_role("button", name="Make it a gallery")).to_have_count(0)

    go(page, "Workspace")
    pick(page, "Item", "gallery: farm")
    page.get_by_role("button", name="Rename").click()
    page.get_by_label("New name").fill("my farm")
    page.get_by_role("button", name="Rename it").click()
    expect(page).to_have_url(re.compile(r"gallery=my\+farm"))
    pick(page, "Item", "upload: farm")
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_role("dialog")).to_contain_text("The gallery my farm loses its photos")
    page.get_by_role("button", name="Keep it").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    pick(page, "Item", "gallery: my farm")
    page.get_by_role("button", name="Remove").click()
    page.get_by_role("button", name="Remove it").click()
    expect(page.get_by_role("combobox", name="Gallery")).to_have_value("built-in")
    expect(page.get_by_test_id("stAlert")).to_have_count(0)


def test_a_live_evolution_grows_without_blinking_and_outlives_its_tab(visit):
    page = visit("/evolution?run=vta-wgan")
    page.get_by_role("button", name="Start a live evolution").dblclick()
    expect(page.get_by_text("Live", exact=True)).to_be_visible()
    page.goto("about:blank")
    (job,) = [job for job in jobs.list_jobs("evolve") if job.name.startswith("live")]

    page = visit("/evolution?run=vta-wgan")
    expect(page.get_by_role("combobox", name="Study")).to_have_value(job.name)
    go(page, "Workspace")
    page.get_by_role("link", name=re.compile("Running.*evolve")).click()
    expect(page).to_have_url(re.compile(f"/evolution.*study={job.name}"))
    first = page.wait_for_function(POINTS, timeout=180_000).json_value()
    expect(page.locator(".point").first).to_be_visible()
    page.evaluate(WATCH_FOR_BLINKS)
    page.wait_for_function(f"{POINTS} > {first} + 1", timeout=60_000)
    assert page.evaluate("blinks") == 0
    page.get_by_role("button", name="Use this winner").click()
    expect(page).to_have_url(re.compile(f"run={job.name}-winner"))

    page.get_by_role("button", name="Stop").last.click()
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    settle(page)
    expect(page.get_by_text(re.compile("Running|Live$"))).to_have_count(0)
    best = studies.best_of(studies.read_individuals(job.target))
    expect(page.get_by_text(f"The best is #{best.id},")).to_be_visible()
    assert studies.winner_folder(job.target, best.id).is_dir()
