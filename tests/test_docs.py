"""The documentation's examples run as they are written."""

import doctest
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import segassay.api.scoring
from harness import cli, write
from segassay.campaign.file import SETTINGS
from segassay.protocol.options import OPTIONS
from segassay_api import hooks

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"((?:^<!-- .* -->\n)*)^```(\w+)\n((?s:.*?))^```", re.MULTILINE)
PAGES = ["README.md", "docs/tutorial.md", "docs/scoring.md", "docs/geometry.md", "docs/campaigns.md", "docs/plugins.md"]
PAGES += ["docs/medical.md", "docs/leaderboards.md", "docs/challenge.md", "docs/models.md"]
PAGES += ["docs/slides.md", "docs/pytorch.md", "docs/findings.md", "docs/large.md"]
PAGES += ["docs/video-to-mpeg7.md"]


def read(page):
    return (ROOT / page).read_text(encoding="utf-8")


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "demo"
    folder.with_name("printed.txt").write_text(cli("demo", "-o", folder).stdout, encoding="utf-8")
    return folder


def save_model(path):
    """A network that averages the colour channels."""
    from onnx import TensorProto, helper, numpy_helper, save

    image, result = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None, None, None]) for name in "xy")
    weights = numpy_helper.from_array(np.full((1, 3, 1, 1), 1 / 3, np.float32), "w")
    graph = helper.make_graph([helper.make_node("Conv", ["x", "w"], ["y"])], "mean", [image], [result], [weights])
    save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)


@pytest.mark.skipif(not shutil.which("sh"), reason="the examples are written for sh")
@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tmp_path, request):
    env = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    ran = 0
    for comments, language, code in BLOCK.findall(read(page)):
        if "needs: demo" in comments:
            shutil.copytree(request.getfixturevalue("demo"), tmp_path / "demo")
        if "needs: model" in comments:
            save_model(tmp_path / "model.onnx")
        if file := re.search(r"file: (\S+)", comments):
            write(tmp_path / file[1], code)
        elif "not run" not in comments:
            command = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}[language]
            done = subprocess.run([*command, code], cwd=tmp_path, env=env, capture_output=True, text=True)
            assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"
            ran += 1
    assert ran


def test_the_docstring_example():
    assert doctest.testmod(segassay.api.scoring) == (0, 1)


def test_the_metric_reference_is_current():
    assert runpy.run_path(str(ROOT / "docs/metric_reference.py"))["page"]() == read("docs/metrics.md")


def test_the_api_reference_is_current():
    assert runpy.run_path(str(ROOT / "docs/api_reference.py"))["page"]() == read("docs/api.md")


def test_the_rule_tables_are_current():
    assert runpy.run_path(str(ROOT / "docs/rule_reference.py"))["page"]() == read("docs/rules.md")


def test_every_hook_option_and_campaign_key_is_documented():
    for page, names in (
        ("docs/plugins.md", [name for name in vars(hooks) if name.startswith("segassay_")]),
        (
            "docs/scoring.md",
            [f"--{name.replace('_', '-')}" for name in OPTIONS if name not in ("class_names", "label_groups")],
        ),
        ("docs/campaigns.md", SETTINGS),
    ):
        assert [name for name in names if f"`{name}" not in read(page)] == []


def test_the_architecture_page_names_files_that_exist():
    packages = [ROOT / "framework/segassay", ROOT / "api/segassay_api", ROOT / "plugins/segassay_plugins", ROOT]
    paths = re.findall(r"`([\w./]+(?:\.py|/))`", read("docs/architecture.md"))
    assert len(paths) > 100
    assert [path for path in paths if not any((package / path).exists() for package in packages)] == []


def test_the_readme_lists_every_page():
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"(docs/{page.name})" not in read("README.md")] == []


def test_the_readme_shows_the_demos_real_scores(demo):
    shown = next(code for _, language, code in BLOCK.findall(read("README.md")) if language == "text")
    printed = (demo.parent / "printed.txt").read_text(encoding="utf-8")
    assert [line for line in shown.splitlines() if line not in printed] == []


def test_links_between_pages_resolve():
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", read(page)):
            linked = page.parent / target if target else page
            assert linked.exists(), f"{page.name} links to {target}"
            if anchor:
                titles = re.findall(r"^#+ (.*)", read(linked), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], page
