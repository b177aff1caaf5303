import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager

import pytest

_QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@contextmanager
def browser_page(width=1600, height=1000):
    """Headless Chromium, which can reach this machine only."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.fail("the system tests need chromium on PATH")
    with sync_playwright() as playwright:
        # Chromium keeps a socket in TMPDIR, and a test's own folder is too long a path for one.
        environment = {name: value for name, value in os.environ.items() if name != "TMPDIR"}
        browser = playwright.chromium.launch(executable_path=chromium, args=_QUIET, env=environment)
        try:
            page = browser.new_page(viewport={"width": width, "height": height})
            page.set_default_timeout(120_000)
            yield page
        finally:
            browser.close()


@contextmanager
def served_ui(*arguments):
    """Runs `suite ui`, and gives the first link that it prints."""
    command = [sys.executable, "-m", "suite", "ui", "--port", "0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            links = (re.search(r"http://\S+", line) for line in server.stdout)
            yield next(link[0] for link in links if link)
        finally:
            server.terminate()
