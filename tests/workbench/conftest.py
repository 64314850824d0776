import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE = 90  # Seconds. A worker may have to compile.
expect.set_options(timeout=PATIENCE * 1000)


class Server:
    """`segassay view`, as a user starts it."""

    def __init__(self, home, *arguments, launcher=()):
        command = [*launcher, sys.executable, "-m", "segassay", "view", *map(str, arguments), "--no-browser"]
        environment = os.environ | dict.fromkeys(("XDG_CONFIG_HOME", "APPDATA"), str(home))
        environment.setdefault("XDG_CACHE_HOME", str(Path.home() / ".cache"))  # Compiled kernels stay shared.
        environment["HOME"] = str(home)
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

    def start(*arguments, home=None, launcher=()):
        servers.append(Server(home or tmp_path_factory.mktemp("home"), *arguments, launcher=launcher))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


def installed(program):
    if not (path := shutil.which(program)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not on PATH")
    return path


@pytest.fixture(scope="module")
def browser():
    program = installed("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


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


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """Debian's own Firefox, which Playwright cannot drive."""
    program = installed("firefox-esr")
    from marionette_driver.marionette import Marionette

    folder = tmp_path_factory.mktemp("firefox")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    driver = Marionette(bin=program, port=port, headless=True, workspace=str(folder), gecko_log=str(folder / "log"))
    try:
        driver.start_session()
        driver.set_window_rect(width=1366, height=850)
        driver.timeout.implicit = PATIENCE
        yield driver
    finally:
        driver.cleanup()
