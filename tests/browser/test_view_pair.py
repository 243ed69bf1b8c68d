"""The view of a pair, and the user's place, in Chromium."""

import re

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from eaan.home import ASSETS
from scripts.browser import go, pick, settle, write_caption

DOG = ASSETS / "gallery" / "images" / "golden-retriever.webp"
SMALL = "run=vta-wgan"


def upload(page, tmp_path):
    Image.open(DOG).resize((600, 300)).save(tmp_path / "mine.jpg")
    page.locator("input[type=file]").set_input_files(tmp_path / "mine.jpg")
    expect(page.get_by_role("combobox", name="Or an example")).to_have_value("Your photo")
    settle(page)  # the first upload waits for the model
    expect(page).to_have_url(re.compile(r"example=Your\+photo"))


def caption_box(page, label="Caption"):
    return page.get_by_label(label, exact=True)


def saved(page, button):
    """A click as slow as a person's, so that leaving a text box starts a rerun before the button is let go."""
    with page.expect_download(timeout=60_000) as download:
        page.get_by_role("button", name=button).click(delay=150)
    settle(page)
    return download.value.path()


def figure(page):
    return np.asarray(Image.open(saved(page, "Download the figure")))


def test_an_upload_gets_neighbours_then_phrases_and_any_map(visit, tmp_path):
    page = visit(f"/attention?{SMALL}")
    page.locator("input[type=file]").set_input_files({"name": "notes.jpg", "mimeType": "image/jpeg", "buffer": b"no"})
    expect(page.get_by_test_id("stAlert")).to_contain_text("notes.jpg is not a photo")
    expect(page.locator("input[type=file]")).to_have_count(1)  # the used uploader has been cleared away
    upload(page, tmp_path)
    expect(page.get_by_test_id("stAlert")).to_contain_text("The caption is empty")
    expect(page.locator(".hit").first).to_contain_text(re.compile("dog|retriever"))
    expect(page.get_by_role("radio", name="dog").first).to_be_visible()
    caption_box(page, "Or rank your own labels").fill("a bus, a golden dog")
    page.keyboard.press("Enter")
    expect(page.get_by_role("radio")).to_contain_text(["a golden dog", "a bus"])
    page.get_by_role("radio").first.click()
    expect(page.locator(".mapped")).to_contain_text("“a golden dog”")

    write_caption(page, caption := "a golden dog <b>sits</b> for $5 and $6 :red[here]")
    expect(page.locator(".caption")).to_contain_text(caption[:24])
    expect(page.locator(".pin").first).to_have_text("a golden dog")
    assert page.locator("img.overlay").evaluate("image => image.naturalWidth / image.naturalHeight") == 2
    expect(page.locator(".mapped")).to_have_text("Each phrase in its colour")
    pin = page.locator(".pin").first.bounding_box()
    page.mouse.click(pin["x"] + pin["width"] / 2, pin["y"] + pin["height"] / 2)
    expect(page.locator(".st-key-named-place")).to_contain_text(re.compile("There: .*“a golden dog”.* vocabulary"))
    for role, name, mapped in (
        ("radio", "a golden dog", "Map of “a golden dog”"),
        ("radio", "Whole caption", "Map of the whole caption"),
        ("radio", "All phrases", "Each phrase in its colour"),
    ):
        page.get_by_role(role, name=name).click()
        expect(page.locator(".mapped")).to_have_text(mapped)
    page.get_by_text("Pick any words").click()
    page.get_by_role("button", name="dog").click()
    expect(page.locator(".mapped")).to_have_text("Map of “dog”")
    page.get_by_role("button", name="golden").click()
    expect(page.locator(".mapped")).to_have_text("Map of “golden dog”")
    expect(page.get_by_role("radio", checked=True)).to_have_count(0)


def test_back_keeps_the_users_photo_and_a_page_change_is_one_step(visit, tmp_path):
    page = visit(f"/attention?{SMALL}")
    entries = page.evaluate("history.length")
    upload(page, tmp_path)
    write_caption(page, "my dog")
    for title in ("Map", "Search"):
        go(page, title)
        assert page.evaluate("history.length") == entries + 1
        page.go_back()
        expect(page.locator("h1")).to_have_text("Attention")
        settle(page)
        expect(page.locator(".caption")).to_contain_text("my dog")
        expect(page).to_have_url(re.compile(r"example=Your\+photo"))

    pick(page, "Or an example", "Espresso")
    write_caption(page, "a mug on a table")
    page.get_by_role("tab", name="Two captions").click()
    expect(page.locator(".caption").first).to_contain_text("a mug")
    pick(page, "Or an example", "Your photo")
    expect(caption_box(page)).to_have_value("my dog")
    pick(page, "Or an example", "Espresso")
    expect(caption_box(page)).to_have_value("a mug on a table")
    upload(page, tmp_path)
    expect(caption_box(page)).to_have_value("")
    pick(page, "Or an example", "Your earlier photo")
    expect(caption_box(page)).to_have_value("my dog")

    page.reload()
    expect(page.get_by_test_id("stAlert")).to_contain_text("upload it again")
    upload(page, tmp_path)
    expect(page.get_by_text("upload it again")).to_have_count(0)


def test_the_example_is_in_the_link_and_follows_from_home(visit):
    page = visit(f"/?{SMALL}&example=Unicorn")
    expect(page.get_by_test_id("stAlert")).to_contain_text("no example named Unicorn")
    pick(page, "Example", "Kitten with yarn")
    expect(page).to_have_url(re.compile(r"example=Kitten\+with\+yarn"))
    expect(page.get_by_test_id("stAlert")).to_have_count(0)
    on_home = page.locator("img.overlay").get_attribute("src")
    go(page, "Attention")
    expect(page.get_by_role("radio", name="All phrases")).to_be_checked()
    page.reload()
    expect(page.locator("img.overlay")).to_have_attribute("src", on_home)
    page.get_by_role("radio", name="Whole caption").click()
    expect(page).to_have_url(re.compile(r"phrase=Whole\+caption"))
    page.reload()
    expect(page.locator(".mapped")).to_have_text("Map of the whole caption")


def test_a_gallerys_photo_opens_from_its_link(visit):
    page = visit(f"/attention?{SMALL}&photo=built-in/images/giraffe-head.webp")
    expect(page.locator(".caption")).to_contain_text("giraffe")
    expect(page.get_by_text("The caption is model-labelled.")).to_contain_text("Photo: ")
    expect(page).to_have_url(re.compile("photo=built-in.*giraffe"))
    page.goto(page.url.replace("giraffe", "unicorn"))
    expect(page.get_by_test_id("stAlert")).to_contain_text("No gallery here has the link's photo")


def test_downloads_hold_the_text_just_typed(visit):
    page = visit(f"/attention?{SMALL}")
    before = figure(page)
    caption_box(page).fill("a pony in the snow")
    typed = figure(page)
    assert np.array_equal(typed, figure(page))
    assert not np.array_equal(typed, before)

    page.get_by_role("tab", name="Two captions").click()
    expect(page.locator(".reading")).to_have_count(2)
    expect(page.locator(".st-key-better-caption")).to_have_text("The first caption fits better.")
    before = figure(page)
    caption_box(page, "Second caption").fill("a zebra")
    typed = figure(page)
    assert np.array_equal(typed, figure(page))
    assert not np.array_equal(typed, before)

    caption_box(page).fill("a stallion")
    assert "a stallion" in saved(page, "Report for reviewers").read_text("utf-8")


def test_the_report_opens_with_no_network(browser, cli, tmp_path):
    out = tmp_path / "report.html"
    cli("report", "--run", "vta-wgan", "--out", out, "--photo", DOG, "--caption", "a dog </script><i>")
    page, requests, errors = browser.new_page(offline=True), [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(out.as_uri())
    expect(page.locator("h2")).to_have_text(
        ["Findings", "Attention", "Map", "Ablations", "Robustness", "Evolution", "Left out", "Reproducing this"]
    )
    expect(page.locator(".pin").first).to_have_text("a dog")
    expect(page.locator(".reading .scale")).to_contain_text("True pairs")
    expect(page.locator(".js-plotly-plot .main-svg").first).to_be_visible()
    expect(page.locator(".legend").first).to_contain_text("Your pair")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    expect(page.locator("pre")).to_contain_text("eaan ablate")
    assert errors == [url for url in requests if url.startswith("http")] == []
    assert "exists" in cli("report", "--out", out)
    page.close()
