"""What the server refuses, and what it keeps, asked over HTTP."""

import io
import json
import shlex

import httpx
import numpy as np
import pytest
from PIL import Image

import segassay
from harness import cli, plugin, save, try_link

PLUGINS = """
    import mimetypes
    mimetypes.add_type("text/plain", ".js")  # As some Windows registries do.

    @segmenter
    def reader(image, *, file: Path | None = None, files: dict[str, list[Path]] | None = None, text: str = "a/b"):
        return image[..., 0] > 128

    @segmenter
    def sleeper(image):
        time.sleep(1000)
    """


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top = tmp_path_factory.mktemp("top")
    noise = np.random.default_rng(0).integers(0, 256, (30, 40, 3))
    for name in ("given/a.png", "given/linked/a.png", "given/b.png", "outside/secret.png"):
        save(top / name, noise)
    (top / "given/truth").mkdir()
    try_link(top / "given/link.png", top / "outside/secret.png")
    try_link(top / "given/truth/a.png", top / "outside/secret.png")
    for name in ("truth", "segmented"):
        try_link(top / "given/linked" / name, top / "outside")
    (top / "given/broken.png").write_bytes(b"no picture")
    save(top / "given/c.png", noise)
    return top


@pytest.fixture(scope="module")
def server(view, top):
    return view(top / "given", "--plugin", plugin(top / "mine.py", PLUGINS))


@pytest.mark.parametrize("route", ["/", "/main.js", "/api/session", "/api/picture?item=a.png", "/nothing"])
def test_every_route_needs_the_token(server, route):
    for cookie in ("", f"segassay-{server.origin.rpartition(':')[2]}=wrong"):
        assert httpx.get(server.origin + route, headers={"Cookie": cookie}, trust_env=False).status_code == 403


def test_scripts_are_served_as_scripts_whatever_the_system_says(server):
    assert server.client.get(f"{server.origin}/main.js").headers["content-type"].startswith("text/javascript")


def test_the_cookie_carries_the_token_on_for_its_own_page_alone(server):
    with httpx.Client(base_url=server.origin, trust_env=False) as client:
        assert client.get("/?token=é").status_code == 403
        first = client.get(server.url)
        assert "HttpOnly" in first.headers["set-cookie"]
        assert "default-src 'self'" in first.headers["content-security-policy"]
        assert client.get("/api/session").status_code == 200
        assert client.get("/api/session", headers={"Sec-Fetch-Site": "same-site"}).status_code == 403


@pytest.mark.parametrize("header", [{"Host": "other.invalid"}, {"Origin": "http://other.invalid"}, {"Origin": "null"}])
def test_a_foreign_host_or_origin_is_refused_even_with_the_token(server, header):
    assert server.client.post("stop", headers=header).status_code == 403
    assert server.client.post("stop", headers={"Origin": server.origin}).status_code == 200


def test_nothing_outside_the_given_folder_is_read_or_written(server, top):
    for item in ("../outside/secret.png", top / "outside/secret.png", "a\0.png"):
        for route in ("picture", "thumbnail", "drawing", "timeline"):
            assert server.get(route, item=item).status_code == 403


def test_no_link_leads_outside_the_given_folder(server, top):
    if not (top / "given/link.png").is_symlink():
        pytest.skip("symbolic links cannot be made here")
    for route in ("picture", "thumbnail", "drawing", "timeline"):
        assert server.get(route, item="link.png").status_code == 403
    assert server.post("result", item="a.png", segmenter="reader", parameters={"file": "link.png"}).status_code == 403
    assert server.get("folder", path="linked/truth").status_code == 403
    assert "link.png" not in server.get("folder").text
    assert server.post("scores", item="a.png", segmenter="reader").status_code == 403
    assert server.post("save", item="linked/a.png", segmenter="reader").status_code == 403
    assert server.post("edits", item="linked/a.png", edits=[]).status_code == 403
    assert [path.name for path in (top / "outside").iterdir()] == ["secret.png"]


def test_no_parameter_names_a_file_outside(server, top):
    def status(segmenter="reader", **parameters):
        return server.post("result", item="a.png", segmenter=segmenter, parameters=parameters).status_code

    for secret in (str(top / "outside/secret.png"), "../outside/secret.png"):
        assert [status(file=secret), status(files={"k": [secret]}), status(text=secret)] == [403] * 3
        assert status(f"reader:file={secret}") == 400
    assert [status(file="a.png"), status(text="a/b"), status(text="words")] == [200] * 3


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"parameters": {"q": -1}}, "q of srm must be a number above 0"),
        ({"item": "broken.png"}, "broken.png"),
        ({"item": "gone.png"}, "does not exist"),
        ({"frame": -1}, "frame"),
        ({"view": "errors"}, "There is no truth"),
        ({"segmenter": "bpt"}, "needs scribbles"),
    ],
)
def test_bad_input_gets_a_message(server, asked, message):
    assert message in server.post("result", **{"item": "c.png", "segmenter": "srm", **asked}).json()["error"]


def test_a_hang_ends_at_the_timeout(view, top, server):
    hasty = view(top / "given", "--timeout", 0.5, "--plugin", top / "mine.py")
    assert "ran past the timeout" in hasty.post("result", item="c.png", segmenter="sleeper").json()["error"]


def test_a_hierarchy_is_shown_and_saved_at_the_chosen_level(server, top):
    asked = {"item": "c.png", "segmenter": "rsst", "level": 0.3}
    expected = segassay.segment(top / "given/c.png", "rsst", hierarchy=True).cut(0.3)
    shown = server.post("result", **asked, view="labels")
    assert json.loads(shown.headers["x-facts"])["regions"] == len(np.unique(expected))
    colours = np.array(Image.open(io.BytesIO(shown.content))).astype(int) @ [1, 256, 65536]
    assert segassay.score(colours, expected, ["rand"])["rand"] == pytest.approx(1, abs=1e-3)
    assert server.post("save", **asked, mpeg7=True).json()["files"] == ["c.png", "c.toml", "c.xml"]
    np.testing.assert_array_equal(Image.open(top / "given/segmented/c.png"), expected)


def test_an_abandoned_request_is_ended_on_the_worker(server, top):
    asked = {"item": "c.png", "segmenter": "sleeper"}
    for _ in range(5):
        with pytest.raises(httpx.ReadTimeout):
            server.client.post("result", json=asked, timeout=0.3)
    assert server.post("result", item="c.png", segmenter="reader").status_code == 200


def test_preferences_and_recent_paths_outlast_the_server(view, top, tmp_path):
    view(top / "given", home=tmp_path).post("preferences", theme="dark")
    session = view(top / "given/a.png", home=tmp_path).get("session").json()
    assert session["preferences"] == {"theme": "dark"}
    assert list(map(shlex.split, session["recent"])) == [["segassay", "view", str(top / "given")]]


def test_a_missing_path_is_refused_before_serving(tmp_path):
    assert "does not exist" in cli("view", tmp_path / "gone", "--no-browser", status=2).stderr
