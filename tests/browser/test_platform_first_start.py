"""A first start, against a mock hub. The small encoders are here but for MiniLM's tokenizer, and SigLIP 2 is not."""

import re

import pytest
from huggingface_hub import constants
from playwright.sync_api import expect

from eaan.encoders.catalogue import BUILT_IN, resolve
from eaan.encoders.sources import location_of
from scripts.browser import go, serve, settle, write_caption
from tests.mock_hub import running_hub

MINILM, SIGLIP2 = BUILT_IN["minilm"].repository, BUILT_IN["siglip2"].repository


@pytest.fixture
def first_start(browser, tmp_path):
    with running_hub() as hub, pytest.MonkeyPatch.context() as patch:
        hub.files = {"config.json": b"{}", "model.safetensors": bytes(2**23)}
        hub.faults = {MINILM: [403, "stall", "stall"]}
        for ref in (resolve("dinov2", "photo"), resolve("minilm", "text")):
            for name in ref.files:
                file = location_of(ref) / name
                link = tmp_path / "hub" / file.relative_to(file.parents[3])
                link.parent.mkdir(parents=True, exist_ok=True)
                if name == "tokenizer.json":
                    hub.files[name] = file.read_bytes()
                else:
                    link.symlink_to(file)
        folders = {"HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path / "hub")}
        folders["HF_ASSETS_CACHE"] = str(constants.HF_ASSETS_CACHE)  # the converted encoders
        for name, value in (hub.environment | folders | {"EAAN_DOWNLOAD_TIMEOUT": "600"}).items():
            patch.setenv(name, value)
        with serve() as url:
            page = browser.new_page(viewport={"width": 1280, "height": 800})
            page.goto(f"{url}/?run=vta-wgan")
            settle(page)
            other = browser.new_page()
            yield page, other, url, hub
            page.close()
            other.close()


def test_a_download_fails_is_retried_and_ends_while_the_pages_stay_usable(first_start):
    page, other, url, hub = first_start
    main = page.get_by_test_id("stMain")
    expect(main.get_by_text(re.compile("MiniLM.* could not be downloaded. The hub refused it"))).to_be_visible()
    expect(main.locator("img").first).to_be_visible()
    go(page, "Attention")
    page.get_by_role("button", name="Retry the download").click()
    expect(main.get_by_text(re.compile(r"Downloading MiniLM.*: 0 of [\d,]+ MB"))).to_be_visible()
    main.get_by_role("button", name="Stop").click()
    expect(main.get_by_text("is stopped")).to_be_visible()
    page.get_by_role("button", name="Retry the download").click()
    expect(main.get_by_text("3 GB of memory")).to_be_visible()
    expect(main.locator("img").first).to_be_visible()

    write_caption(page, "a zebra in a meadow")
    waiting = main.get_by_text("after the download of MiniLM")
    expect(waiting).to_be_visible()
    hub.release.set()
    expect(waiting).to_have_count(0)
    settle(page)
    expect(main.get_by_text("zebra").first).to_be_visible()
    expect(main.get_by_text("Downloading")).to_have_count(0)
    hub.faults[SIGLIP2] = ["silent"]
    other.goto(url)  # a visitor of the default run, whose largest encoder never arrives
    expect(other.get_by_text("Looking up the model")).to_be_visible()
    expect(other.get_by_text("small runs such as vta-wgan")).to_be_visible()
    expect(other.get_by_test_id("stMain").locator("img").first).to_be_visible()
    expect(page.get_by_test_id("stException")).to_have_count(0)
