"""Driving segassay as a user does: through files and the command line."""

import json
import subprocess
import sys
import textwrap
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

IMPORTS = "import os, time\nfrom pathlib import Path\nimport numpy as np\nfrom segassay_api import *\n"


def cli(*arguments, cwd=None, status=0, env=None):
    command = [sys.executable, "-m", "segassay", *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, encoding="utf-8", timeout=600)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stderr
    return done


def cli_json(*arguments, **options):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(cli(*arguments, "--format", "json", **options).stdout, parse_constant=refuse)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    return False


def try_link(link, target):
    """Make a symbolic link, and say whether it is there. Windows needs a privilege, and Wine 8 only pretends."""
    with suppress(OSError):
        link.symlink_to(target, target_is_directory=(link.parent / target).is_dir())
    return link.is_symlink()


def save(path, values, dtype=np.uint8, **options):
    """Write with Pillow, not with the code under test. A flat list is a one-row image."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.atleast_2d(np.asarray(values, dtype))).save(path, **options)
    return path


def save_all(folder, **masks):
    for name, values in masks.items():
        save(folder / f"{name}.png", values)
    return folder


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(textwrap.dedent(text), encoding="utf-8")
    return path


def plugin(path, text):
    return write(path, IMPORTS + textwrap.dedent(text))


class Project:
    """A folder with three small images, a, b and c, whose bright part is 3, 4 and 5 columns wide."""

    def __init__(self, folder: Path):
        self.folder, self.output = folder, folder / "out"
        for width, name in enumerate("abc", 3):
            truth = np.zeros((6, 10), np.uint8)
            truth[:, :width] = 1
            save(folder / "truth" / f"{name}.png", truth)
            save(folder / "images" / f"{name}.png", truth * 180 + 20)

    def campaign(self, methods, top='metrics = ["dice"]', code=None):
        if code is not None:
            plugin(self.folder / "mine.py", code)
        plugins = 'plugins = ["mine.py"]\n' if (self.folder / "mine.py").exists() else ""
        dataset = '[dataset]\nname = "folder"\nimages = "images"\ntruth = "truth"\n'
        text = f"{plugins}{textwrap.dedent(top)}\n{dataset}{textwrap.dedent(methods)}"
        return write(self.folder / "campaign.toml", text)

    def run(self, **options):
        import segassay

        return segassay.run(self.folder / "campaign.toml", self.output, **{"jobs": 1, "report": False, **options})
