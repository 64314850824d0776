"""What the scripts in this folder share. They use only Python's own library, and run on Linux, macOS and Windows."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PYTHON = ROOT / ".venv" / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
PINNED = ("--constraint", "constraints.txt")
# Where one of these has no wheel, pip would try to build it, which takes long and needs more than a compiler.
_COMPILED = "av,imagecodecs,llvmlite,numba,numpy,opencv-python-headless,pillow,scikit-image,scikit-learn,scipy"
WHEELS = ("--prefer-binary", "--only-binary", _COMPILED)


def status_of(*command):
    """Run a command in the checkout, and return its exit status."""
    with subprocess.Popen([str(word) for word in command], cwd=ROOT) as process:
        while True:
            try:
                return process.wait()
            except KeyboardInterrupt:  # The command gets Ctrl+C too, and needs time to stop its workers.
                continue


def run(*command):
    """Run a command in the checkout, and end this script if it fails."""
    if status := status_of(*command):
        sys.exit(status)


def set_up(extras=""):
    """Install the checkout into .venv, with any extras, such as "[test]"."""
    if not any(PYTHON.parent.glob("pip*")):
        run(os.environ.get("PYTHON", sys.executable), "-m", "venv", ".venv")
    print("Installing into .venv. The first time, this takes a few minutes.", file=sys.stderr, flush=True)
    install = [str(PYTHON), "-m", "pip", "install", "--quiet", *WHEELS, "--editable", f".{extras}"]
    pinned = subprocess.run([*install, *PINNED], cwd=ROOT, stderr=subprocess.PIPE, errors="replace")
    if not pinned.returncode:
        return
    if os.environ.get("CI"):
        sys.exit(pinned.stderr)
    print("The pinned versions do not install here, so the newest that suit this system are used.", file=sys.stderr)
    run(*install)
