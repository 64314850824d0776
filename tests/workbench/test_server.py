"""What the server refuses, and what it keeps, asked over HTTP."""

import io
import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import numpy as np
import pytest
from PIL import Image

import segassay
from harness import cli, plugin, save
from segassay.workbench.strokes import AnnotationFile
from video_clips import lossless

PLUGINS = """
    import mimetypes
    mimetypes.add_type("text/plain", ".js")  # As some Windows registries do.

    @segmenter
    def reader(image, *, file: Path | None = None, files: dict[str, list[Path]] | None = None, text: str = "a/b"):
        return image[..., 0] > 128

    @segmenter
    def sleeper(image):
        time.sleep(1000)

    @segmenter
    def faulty(image, scribbles):
        raise ValueError("no luck")

    @segmenter
    def waiter(image, scribbles, *, file: Path):
        file.touch()
        while file.exists():
            time.sleep(0.01)
        return scribbles

    @segmenter
    def meddler(image, scribbles, *, file: Path):
        file.write_bytes(b"somebody's work")
        return scribbles
    """


@pytest.fixture(scope="module")
def top(tmp_path_factory):
    top = tmp_path_factory.mktemp("top")
    noise = np.random.default_rng(0).integers(0, 256, (30, 40, 3))
    for name in ("given/a.png", "given/linked/a.png", "given/b.png", "outside/secret.png"):
        save(top / name, noise)
    save(top / "given/truth/b.tif", np.ones((30, 40)))
    (top / "given/link.png").symlink_to(top / "outside/secret.png")
    (top / "given/truth/a.png").symlink_to(top / "outside/secret.png")
    for name in ("truth", "segmented"):
        (top / "given/linked" / name).symlink_to(top / "outside")
    (top / "given/broken.png").write_bytes(b"no picture")
    save(top / "given/c.png", noise)
    return top


@pytest.fixture(scope="module")
def server(view, top):
    return view(top / "given", "--plugin", plugin(top / "mine.py", PLUGINS))


def scribble(label, *points):
    return {"tool": "scribble", "label": label, "size": 3, "points": [list(point) for point in points]}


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
    for item in ("../outside/secret.png", top / "outside/secret.png", "link.png", "a\0.png"):
        for route in ("picture", "thumbnail", "drawing", "timeline"):
            assert server.get(route, item=item).status_code == 403
    assert server.get("folder", path="linked/truth").status_code == 403
    assert "link.png" not in server.get("folder").text
    assert server.post("scores", item="a.png", segmenter="reader").status_code == 403
    assert server.post("save", item="linked/a.png", segmenter="reader").status_code == 403
    assert server.post("drawing", item="linked/a.png", drawing={"strokes": [scribble(1, (1, 1))]}).status_code == 403
    assert [path.name for path in (top / "outside").iterdir()] == ["secret.png"]


def test_no_parameter_names_a_file_outside(server, top):
    def status(segmenter="reader", **parameters):
        return server.post("result", item="a.png", segmenter=segmenter, parameters=parameters).status_code

    for secret in (str(top / "outside/secret.png"), "../outside/secret.png"):
        assert [status(file=secret), status(files={"k": [secret]}), status(text=secret)] == [403] * 3
        assert status(f"reader:file={secret}") == 400
    assert status(file="link.png") == 403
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


def test_strokes_outlast_a_failing_plugin_and_a_truth_in_another_format_is_left_alone(server):
    drawing = {"strokes": [scribble(1, (1, 1))], "segmenter": "faulty"}
    assert "no luck" in server.post("drawing", item="c.png", drawing=drawing).json()["error"]
    assert server.get("drawing", item="c.png").json()["drawing"]["strokes"] == drawing["strokes"]
    assert "b.tif can only be corrected" in server.post("drawing", item="b.png", drawing=drawing).json()["error"]


@pytest.fixture
def drawn(server, top, request):
    """Draws on a picture of the test's own, and gives the place of its mask."""
    name = request.node.name
    save(top / f"given/{name}.png", np.zeros((30, 40, 3)))

    def draw(item=f"{name}.png", settings=(), **asked):
        return server.post("drawing", item=item, drawing={"strokes": [scribble(1, (1, 1))], **dict(settings)}, **asked)

    return draw, top / f"given/truth/{name}.png"


def test_a_stale_tab_cannot_wipe_out_the_strokes_of_another(drawn):
    draw, _ = drawn
    assert [draw(editor="first").status_code for _ in range(2)] == [200, 200]
    assert "another tab" in draw(editor="second").json()["error"]
    assert draw(editor="second", revision=2).status_code == 200
    assert "another tab" in draw(editor="first").json()["error"]


def test_a_mask_that_was_put_back_by_hand_is_asked_about_again(drawn):
    draw, mask = drawn
    before = save(mask, np.full((30, 40), 7)).read_bytes()
    assert [draw().status_code, draw(replace=True).status_code] == [409, 200]
    mask.write_bytes(before)
    assert draw().status_code == 409


def test_a_mask_that_appears_while_the_segmenter_runs_is_kept(drawn):
    draw, mask = drawn
    draw().raise_for_status()
    refusal = draw(settings={"segmenter": "meddler", "parameters": {"file": str(mask)}})
    assert "another program has changed it" in refusal.json()["error"]
    assert draw().status_code == 409
    assert mask.read_bytes() == b"somebody's work"


def test_strokes_drawn_while_the_segmenter_runs_are_on_file_at_once(drawn, server):
    draw, mask = drawn
    sign, later = mask.parents[1] / "waiting", [scribble(1, (1, 1)), scribble(2, (9, 9))]
    with ThreadPoolExecutor() as pool:
        first = pool.submit(draw, settings={"segmenter": "waiter", "parameters": {"file": str(sign)}})
        while not sign.exists() and not first.done():
            time.sleep(0.01)
        server.post("strokes", item=mask.name, drawing={"strokes": later})
        meanwhile = AnnotationFile.read(mask.parents[1] / f".strokes/{mask.stem}.json")
        sign.unlink()
        first.result().raise_for_status()
    assert len(meanwhile.drawing.strokes) == 2
    found = server.get("drawing", item=mask.name).json()
    assert (found["drawing"]["strokes"], found["pending"], found["foreign"]) == (later, True, False)


def test_each_annotator_is_corrected_in_their_own_file_and_no_other_file_can_be_named(server, top):
    save(top / "given/two.png", np.zeros((4, 6, 3)))
    ann, bob = (save(top / f"given/truth/two/{name}", np.zeros((4, 6))) for name in ("ann.png", "bob.tif"))
    assert server.get("drawing", item="two.png").json()["choices"] == [str(ann), str(bob)]
    stroke = {"tool": "brush", "label": 9, "size": 1, "points": [[2, 3]]}
    asked = {"item": "two.png", "drawing": {"strokes": [stroke], "correcting": True}}
    assert server.post("drawing", **asked, mask=str(bob)).status_code == 409
    server.post("drawing", **asked, mask=str(bob), replace=True).raise_for_status()
    assert [segassay.read_labels(path)[3, 2] for path in (ann, bob)] == [0, 9]
    for other in ("given/a.png", "outside/secret.png"):
        assert "no such mask" in server.post("drawing", **asked, mask=str(top / other), replace=True).json()["error"]


def test_two_pictures_never_share_a_mask(drawn, top):
    draw, mask = drawn
    draw().raise_for_status()
    twin = save(top / f"given/{mask.stem}.bmp", np.zeros((8, 8, 3)))
    assert "would share" in draw(twin.name).json()["error"]


def test_labels_follow_an_object_to_the_next_frame(server, top):
    random = np.random.default_rng(1)
    ground, thing = (np.kron(random.integers(0, 60, (16, 24, 3)), np.ones((4, 4, 1), int)) for _ in range(2))
    frames = [ground.astype(np.uint8) for _ in range(2)]
    for frame, left in zip(frames, (20, 24), strict=True):
        frame[16:48, left : left + 32] = thing[:32, :32] + 180
    lossless(top / "given/clip.mkv", frames)
    strokes = [scribble(1, (5, 5), (90, 5)), scribble(2, (34, 32), (38, 32))]
    server.post("drawing", item="clip.mkv", drawing={"strokes": strokes}).raise_for_status()
    carried = server.get("drawing", item="clip.mkv", frame=1).json()["drawing"]
    np.testing.assert_allclose(carried["strokes"][1]["points"], [(38, 32), (42, 32)], atol=1)
    server.post("drawing", item="clip.mkv", frame=1, drawing=carried).raise_for_status()
    np.testing.assert_array_equal(Image.open(top / "given/truth/clip/00001.png"), 1 + (frames[1][..., 0] > 128))


def test_preferences_and_recent_paths_outlast_the_server(view, top, tmp_path):
    view(top / "given", home=tmp_path).post("preferences", theme="dark")
    session = view(top / "given/a.png", home=tmp_path).get("session").json()
    assert (session["preferences"], session["recent"]) == ({"theme": "dark"}, [str(top / "given")])


def test_a_missing_path_is_refused_before_serving(tmp_path):
    assert "does not exist" in cli("view", tmp_path / "gone", "--no-browser", status=2).stderr
