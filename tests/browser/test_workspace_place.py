"""The app keeps the user's place: history, links, and what a page shows after a reload."""

import re

from playwright.sync_api import expect

from scripts.browser import go, pick


def test_a_page_change_is_one_step_back_to_the_same_view(visit, url):
    page = visit("/ablations?run=sm&tab=Sweeps")
    pick(page, "Metric", "effective rank on coco")
    expect(page).to_have_url(left := f"{url}/ablations?run=sm&tab=Sweeps&measure=effective+rank+on+coco")
    entries = page.evaluate("history.length")
    go(page, "Train")
    expect(page).to_have_url(f"{url}/train?run=sm")
    assert page.evaluate("history.length") == entries + 1
    page.go_back()
    expect(page.get_by_role("tab", name="Sweeps")).to_have_attribute("aria-selected", "true")
    expect(page.get_by_role("combobox", name="Metric")).to_have_value("effective rank on coco")
    expect(page).to_have_url(left)
    page.go_forward()
    expect(page.locator("h1")).to_have_text("Train")


def test_a_findings_link_changes_page_within_the_session(visit):
    page = visit("/findings?run=sm")
    page.get_by_role("link", name="Comparison").first.click()
    expect(page.locator("h1")).to_have_text("Ablations")
    expect(page.get_by_role("combobox", name="Compare with")).not_to_have_value("The usual reference")
    expect(page).to_have_url(re.compile("run=sm"))
    page.go_back()
    expect(page.locator("h1")).to_have_text("Findings")


def test_a_link_that_cannot_be_honoured_says_so_and_the_url_follows_the_screen(visit, url):
    page = visit("/ablations?run=gone&measure=charm")
    expect(page.get_by_test_id("stAlert")).to_contain_text(re.compile("no run named gone.*no measure named charm"))
    expect(page).to_have_url(f"{url}/ablations")
    pick(page, "Metric", "effective rank on coco")
    expect(page.get_by_test_id("stAlert")).not_to_contain_text("charm")
    expect(page).to_have_url(re.compile("measure=effective"))
    pick(page, "Experiment", "Table IV, corrupted")  # which has no such measure
    expect(page.get_by_role("combobox", name="Metric")).to_have_value("mAP on coco")
    expect(page).not_to_have_url(re.compile("measure"))


def test_a_link_holds_when_the_browser_draws_its_widgets_late(browser, url):
    page, held = browser.new_page(), []
    page.route(re.compile(r"/static/js/(Selectbox|TextInput)\."), lambda route: held.append(route))
    page.goto(f"{url}/attention?run=sm&example=Espresso")
    for tab, link in (("Two captions", "show=Two"), ("Phrases", "^(?!.*show=)")):  # more runs before they appear
        page.get_by_role("tab", name=tab).click()
        expect(page).to_have_url(re.compile(link))
    assert held
    for route in held:
        route.continue_()
    expect(page.get_by_role("combobox", name="Run")).to_have_value("sm")
    expect(page.get_by_role("combobox", name="Or an example")).to_have_value("Espresso")
    expect(page.get_by_label("Caption", exact=True)).to_have_value(re.compile("coffee"))
    page.close()
