"""Search and the Map in Chromium."""

import csv
import io
import re
import shutil
from itertools import combinations

import numpy as np
from playwright.sync_api import expect

from eaan.explore.gallery import find_gallery
from eaan.home import ASSETS
from scripts.browser import MAP_DRAWN, go, lasso, pick, settle

IMAGES = ASSETS / "gallery" / "images"


def ask(page, text):
    page.get_by_label("Search for").fill(text)
    page.keyboard.press("Enter")
    settle(page)


def test_a_text_searches_alone_is_in_the_link_and_leaves_the_pair(visit):
    page = visit("/search?run=vta-wgan&example=Espresso")
    first = page.locator(".hit").first
    expect(page.get_by_label("Search for")).to_have_value("")
    expect(page.locator(".hit")).to_have_count(12)
    entries = page.evaluate("history.length")
    ask(page, "a wooden boat on a lake")
    expect(first).to_contain_text("boat")
    expect(page.locator(".query-photo")).to_have_count(0)
    expect(page).to_have_url(re.compile(r"q=a\+wooden\+boat"))
    page.reload()
    expect(first).to_contain_text("boat")
    go(page, "Attention")
    expect(page.get_by_label("Caption", exact=True)).to_have_value(re.compile("coffee"))
    page.go_back()
    expect(page.get_by_label("Search for")).to_have_value("a wooden boat on a lake")
    settle(page)

    row, last = (int(hit.get_attribute("data-row")) for hit in (first, page.locator(".hit").last))
    page.get_by_role("button", name="Similar").last.click()
    expect(page.locator(".query-photo")).to_be_in_viewport(ratio=1)
    expect(page.locator(f'.hit[data-row="{last}"]')).to_have_count(0)
    expect(first.locator("img")).to_be_in_viewport(ratio=1)
    settle(page)
    ask(page, "a horse")
    expect(page.get_by_text("by this photo and your text")).to_be_visible()
    expect(page).to_have_url(re.compile(r"(?=.*like=images)(?=.*q=a\+horse)"))
    page.go_back()
    expect(page.get_by_label("Search for")).to_have_value("a wooden boat on a lake")
    expect(first).to_have_attribute("data-row", str(row))
    settle(page)
    page.get_by_role("button", name="Attention").first.click()
    expect(page.get_by_label("Caption", exact=True)).to_have_value(find_gallery("built-in").table["caption"][row])
    assert page.evaluate("history.length") == entries + 1


def test_homes_links_change_page_without_a_reload(visit):
    page = visit("/?run=vta-wgan")
    page.evaluate("window.stayed = true")
    page.get_by_role("link", name="Find photos by a text").click()
    expect(page.locator("h1")).to_have_text("Search")
    expect(page).to_have_url(re.compile(r"/search\?.*run=vta-wgan"))
    assert page.evaluate("window.stayed")


def test_a_photo_in_the_query_is_shown_and_a_link_says_what_it_lacks(visit):
    page = visit("/search?run=vta-wgan&by=Caption+only&example=Espresso")
    expect(page.locator(".hit").first).to_contain_text("coffee")
    ask(page, "")
    page.get_by_role("button", name="Add a photo").click()
    page.locator("input[type=file]").set_input_files(IMAGES / "koala.webp")
    expect(page.locator(".query-photo")).to_be_visible()
    expect(page.locator(".hit").first).to_contain_text("koala")
    expect(page).to_have_url(re.compile("with=photo"))
    page.reload()
    expect(page.get_by_test_id("stAlert")).to_contain_text("a link cannot hold")


def overlap(a, b):
    return all(a[at] < b[at] + b[size] and b[at] < a[at] + a[size] for at, size in ("xw", "yh"))


def test_the_map_shows_photos_and_a_selection_is_paged_kept_exported_and_opened(visit):
    page, table = visit("/map?run=vta-wgan"), find_gallery("built-in").table
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.locator(".own")).to_contain_text("horse")
    expect(page.locator(".hit img")).to_have_count(6)
    page.wait_for_selector(MAP_DRAWN)
    tiles, names, points = page.locator(".photo-map").evaluate("({map}) => [map.tiles, map.names, [...map.points]]")
    points, stage = np.reshape(points, (-1, 2)), page.locator(".over").bounding_box()
    assert len(tiles) > 20 and len(names) > 5
    assert not any(overlap(a, b) for a, b in combinations(tiles + names, 2))
    assert not any(overlap(name, {"x": x, "y": y, "w": 0, "h": 0}) for name in names for x, y in points)
    page.mouse.move(stage["x"] + tiles[9]["x"] + 9, stage["y"] + tiles[9]["y"] + 9)
    expect(page.locator(".tip")).to_contain_text(table["caption"][tiles[9]["index"]])

    lasso(page, 0.3, 0.3, 0.6, 0.7)
    shares = points / [stage["width"], stage["height"]]
    rows = np.flatnonzero(((shares > 0.3) & (shares < [0.6, 0.7])).all(1))
    assert len(rows) > 10
    pick(page, "Colour by", "Match score")
    expect(page.locator(".legend .scale")).to_be_visible()
    page.get_by_role("button", name="Names").click()
    page.get_by_role("button", name="Next page").click()
    expect(page.locator(".hit").first).to_have_attribute("data-row", str(rows[9]))
    expect(page.locator(".panel")).to_be_in_viewport(ratio=1)
    with page.expect_download() as download:
        page.get_by_role("button", name=f"Export {len(rows)} selected").click()
    exported = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
    assert [photo["id"] for photo in exported] == table["id"][rows].tolist()

    page.locator(".hit").first.click()
    page.get_by_role("button", name="Open in Attention").click()
    expect(page.get_by_label("Caption", exact=True)).to_have_value(table["caption"][rows[9]])
    page.go_back()
    expect(page.locator(".detail")).to_have_attribute("data-row", str(rows[9]))
    page.get_by_role("button", name="Back", exact=True).click()
    expect(page.locator(".panel h3")).to_have_text(f"{len(rows)} selected")


def test_an_edited_or_moved_gallery_is_mended_from_the_page(visit, cli, tmp_path):
    (folder := tmp_path / "wandering").mkdir()
    for name in ("koala", "lighthouse"):
        shutil.copy(IMAGES / f"{name}.webp", folder)
    (folder / "table.csv").write_text(table := "file,caption,label\nkoala.webp,a koala,old\nlighthouse.webp,,")
    cli("embed", folder, "--run", "vta-wgan")
    page = visit("/search?gallery=wandering&run=sm&q=a+koala")
    page.get_by_role("button", name="Use the run").click()
    expect(page.locator(".hit")).to_contain_text(["a koala", "lighthouse.webp"])

    (folder / "table.csv").write_text(table.replace("old", "<i>new</i>"))
    go(page, "Map")
    expect(page.get_by_test_id("stAlert")).to_contain_text("out of date")
    expect(page.locator(".photo-map")).to_have_count(0)
    page.get_by_role("button", name="Update the gallery").click()
    expect(page.locator(".legend")).to_contain_text("<i>new</i>")

    moved = folder.rename(tmp_path / "settled")
    go(page, "Search")
    expect(page.locator(".hit")).to_have_count(0)
    assert "eaan " not in page.get_by_test_id("stMain").inner_text().replace(str(folder), "")
    page.get_by_label("Where is its folder now?").fill(str(moved))
    page.get_by_role("button", name="Relocate the gallery").click()
    expect(page.locator(".hit img")).to_have_count(2)
