import os
import shutil
import subprocess
import sys
from urllib.parse import urlencode

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 90  # Seconds. A worker may have to compile.
expect.set_options(timeout=PATIENCE * 1000)


class Server:
    """`segassay view`, as a user starts it."""

    def __init__(self, home, *arguments):
        command = [sys.executable, "-m", "segassay", "view", *map(str, arguments), "--no-browser"]
        environment = os.environ | dict.fromkeys(("XDG_CONFIG_HOME", "APPDATA"), str(home))
        self.process = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment)
        with self.process.stdout as printed:
            self.url = printed.readline().strip()
        self.origin, self.token = self.url.split("/?token=")
        self.client = httpx.Client(
            base_url=f"{self.origin}/api", params={"token": self.token}, timeout=PATIENCE, trust_env=False
        )

    def at(self, screen, **values):
        return f"{self.url}#/{screen}?{urlencode(values)}"

    def get(self, route, **values):
        return self.client.get(route, params={"token": self.token, **values})

    def post(self, route, **body):
        return self.client.post(route, json=body)

    def close(self):
        self.client.close()
        self.process.terminate()
        self.process.wait(PATIENCE)


@pytest.fixture(scope="module")
def view(tmp_path_factory):
    """Starts servers, which end with the module."""
    servers = []

    def start(*arguments, home=None):
        servers.append(Server(home or tmp_path_factory.mktemp("home"), *arguments))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page(browser):
    """A page that fails its test if a script throws, or if it asks another host for anything."""
    page = browser.new_page(viewport={"width": 1366, "height": 768})
    page.set_default_timeout(PATIENCE * 1000)
    faults = []
    page.on("pageerror", faults.append)
    page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
    yield page
    page.close()
    assert not faults
