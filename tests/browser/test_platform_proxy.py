"""The app, started without --read-only, behind a real nginx on loopback."""

import os
import re
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from eaan.home import APP_ROOT, ASSETS
from scripts.browser import go, serve, settle

MANUAL = (APP_ROOT / "docs" / "hosting.md").read_text("utf-8")
DOCUMENTED = re.search(r"```nginx\n(.*?)```", MANUAL, re.DOTALL)[1]
BARE = re.sub(r"proxy_set_header (Host|X-Forwarded-For) .*", "", DOCUMENTED)
REWRITING = BARE.replace("{", "{ proxy_set_header Origin http://127.0.0.1:8501;")  # a common cure for CORS refusals


@pytest.fixture
def through(browser, url, tmp_path, until):
    """Opens a path through an nginx with the given location block."""

    @contextmanager
    def proxied(location, host, path):
        nginx = shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin:{APP_ROOT}/build/nginx/usr/sbin")
        assert nginx, "These tests need nginx. `.ci/run` fetches it."
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        folders = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        server = f"listen 127.0.0.1:{port}; {location.replace('8501', url.rpartition(':')[2])}"
        (tmp_path / "nginx.conf").write_text(
            "daemon off; master_process off; pid nginx.pid; events {}"
            f"http {{ access_log off; {folders} server {{ {server} }} }}"
        )
        process = subprocess.Popen([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"])
        page = browser.new_page()
        try:
            until((tmp_path / "nginx.pid").exists, 20)
            page.goto(f"http://{host}:{port}{path}")
            settle(page)
            yield page
        finally:
            page.close()
            process.kill()
            process.wait()

    return proxied


def test_a_visitor_can_upload_a_photo_and_start_nothing(through, tmp_path):
    noise = np.random.default_rng(0).integers(0, 256, (800, 800, 3), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "photo.png")  # above nginx's usual limit of 1 MB
    with through(DOCUMENTED, "demo.localhost", "/attention?run=vta-wgan") as page:
        page.locator("input[type=file]").set_input_files(tmp_path / "photo.png")
        expect(page).to_have_url(re.compile("example=Your"))
        for title in ("Train", "Data", "Workspace"):
            go(page, title)
            expect(page.get_by_test_id("stAlert").filter(has_text="read-only")).to_be_visible()
            expect(page.get_by_test_id("stMain").get_by_role("textbox")).to_have_count(0)
        go(page, "Evolution")
        expect(page.get_by_role("button", name="Start a live evolution")).to_be_disabled()


@pytest.mark.parametrize("location", [BARE, REWRITING], ids=["bare", "rewriting"])
def test_a_proxy_that_does_not_announce_itself_is_read_only_too(through, location):
    with through(location, "127.0.0.1", "/data?run=vta-wgan") as page:
        expect(page.get_by_test_id("stAlert").filter(has_text="read-only")).to_be_visible()


@pytest.fixture
def other_site(tmp_path):
    """Serves `tmp_path` as 127.0.0.1, which to a browser is another site than localhost."""
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_uploads_and_links_work_in_another_sites_iframe(browser, other_site, tmp_path, monkeypatch):
    """With the settings that the manual gives for Spaces."""
    for name, value in re.findall(r"(STREAMLIT_\w+)=(\w+)", MANUAL):
        monkeypatch.setenv(name, value)
    with serve(APP_ROOT / "app.py", "--", "--read-only") as url, browser.new_page() as page:
        listener = "addEventListener('message', ({data}) => window.query = data.queryString ?? window.query)"
        frame = f'<iframe src="{url}/?run=vta-wgan&example=Espresso" width="1200" height="700"></iframe>'
        (tmp_path / "index.html").write_text(f"<script>{listener}</script>{frame}")
        page.set_default_timeout(120_000)
        page.goto(other_site)
        app = page.frame_locator("iframe")
        app.get_by_role("link", name="Try your own").click()
        expect(app.get_by_role("combobox", name="Or an example")).to_have_value("Espresso")
        app.locator("input[type=file]").set_input_files(ASSETS / "gallery" / "images" / "koala.webp")
        expect(app.get_by_role("combobox", name="Or an example")).to_have_value("Your photo")
        page.wait_for_function("window.query == 'run=vta-wgan&example=Your+photo'")


def test_the_owner_of_the_same_server_is_not_read_only(visit):
    page = visit("/train?run=vta-wgan")
    expect(page.get_by_test_id("stBaseButton-primaryFormSubmit")).to_be_enabled()
    expect(page.get_by_text("Read-only")).to_have_count(0)
