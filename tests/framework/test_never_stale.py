"""Whatever a plugin reads, and however it reads it, a change gives the new score. Other changes cost little.

Each campaign holds many methods, so that they share the start of one worker.
"""

import json
import os
import shutil
import sqlite3
import sys
import textwrap
import zipfile
from collections import Counter

import numpy as np
import pytest

import segassay
from harness import cli_json, plugin, save, try_link, write
from segassay_api import segmenter

TOP = 'baselines = false\nmetrics = ["dice"]'
RIGHT, WRONG = 100, 250  # Levels that give a Dice of 1 and of 0.


def methods(*names):
    return "".join(f"[methods.{name}]\n" for name in names)


def dices(results, names):
    return {name: results[name]["dice"] for name in names}


def native_file(path, level):
    write(path, f"%YAML:1.0\n---\nlevel: {level}\n")


NATIVE = """
    def native(path):
        import cv2
        file = cv2.FileStorage(str(path), 0)
        return file.getNode("level").real()

    def count(name):
        with open(os.environ["CALLS"], "a") as calls:
            print(name, file=calls)
"""


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """Counts the calls since it was last asked. The log lies in the campaign's folder, as users keep theirs."""
    log = tmp_path / "calls.log"
    monkeypatch.setenv("CALLS", str(log))

    def take():
        found = Counter(log.read_text().split() if log.exists() else ())
        log.unlink(missing_ok=True)
        return dict(found)

    return take


@pytest.fixture
def eight(project):
    """Eight images, so that a spot check and a whole run differ."""
    for width, name in enumerate("abcdefgh", 1):
        truth = np.zeros((6, 10), np.uint8)
        truth[:, :width] = 1
        save(project.folder / "truth" / f"{name}.png", truth)
        save(project.folder / "images" / f"{name}.png", truth * 180 + 20)
    return project


OBSERVED = """
    import functools, importlib, sqlite3, sys, threading, zipfile
    FAR = Path(os.environ["FAR"])
    sys.path.append(str(FAR / "lib"))

    def cut(image, level):
        return image[..., 0] > int(level)

    @segmenter(setup=lambda: importlib.import_module("late").LEVEL)
    def imported(image, level):
        return cut(image, level)

    @segmenter
    def imported_second(image):
        from late import LEVEL
        return cut(image, LEVEL)

    @segmenter
    def zipped(image):
        return cut(image, zipfile.ZipFile(FAR / "model.zip").read("level"))

    @segmenter
    def listed(image):
        return cut(image, max(FAR.glob("epochs/*")).name)

    @segmenter
    def newest(image):
        return cut(image, max(FAR.glob("dated/*"), key=os.path.getmtime).name)

    @segmenter
    def looked_for(image):
        return cut(image, 250 if (FAR / "flag").exists() else 100)

    @segmenter
    def tried(image):
        try:
            return cut(image, open(FAR / "override").read())
        except FileNotFoundError:
            return cut(image, 100)

    @segmenter
    def many(image):
        return cut(image, sum(int((FAR / "parts" / str(k)).read_text()) for k in range(100)))

    @segmenter
    def threaded(image):
        found = []
        thread = threading.Thread(target=lambda: found.append((FAR / "threaded").read_text()))
        thread.start(), thread.join()
        return cut(image, found[0])

    @segmenter
    def database(image):
        return cut(image, sqlite3.connect(FAR / "db").execute("PRAGMA user_version").fetchone()[0])

    @segmenter
    def scratch(image):
        import tempfile
        with tempfile.TemporaryDirectory() as folder:
            np.save(Path(folder, "x.npy"), image)
            np.save(FAR / "scratch.npy", np.load(Path(folder, "x.npy")))
        return cut(np.load(FAR / "scratch.npy"), (FAR / "scratch").read_text())

    shared = functools.cache(lambda: (FAR / "shared").read_text())

    @segmenter
    def loads_first(image):
        return cut(image, shared())

    @segmenter
    def finds_it_loaded(image):
        return cut(image, shared())
"""


def test_what_python_reads_is_observed_in_any_folder(project, tmp_path_factory, monkeypatch):

    far = tmp_path_factory.mktemp("far")
    monkeypatch.setenv("FAR", str(far))
    names = [
        "imported",
        "imported_second",
        "zipped",
        "listed",
        "newest",
        "looked_for",
        "tried",
        "many",
        "threaded",
        "database",
        "scratch",
    ]
    names += ["loads_first", "finds_it_loaded"]
    project.campaign(methods(*names), TOP, OBSERVED)

    def set_level(level):
        write(far / "lib/late.py", f"LEVEL = {level}")
        with zipfile.ZipFile(far / "model.zip", "w") as archive:
            archive.writestr("level", str(level))
        for name in (f"epochs/{level}", "parts/99", "threaded", "scratch", "shared"):
            write(far / name, str(level))
        os.utime(far / f"dated/{level}", (level, level))
        sqlite3.connect(far / "db").execute(f"PRAGMA user_version = {level}").connection.close()

    for number in range(99):
        write(far / f"parts/{number}", "0")
    for level in (RIGHT, WRONG):
        os.utime(write(far / f"dated/{level}", ""), (0, 0))
    set_level(RIGHT)
    assert dices(project.run(), names) == dict.fromkeys(names, 1)
    assert project.run().computed == {"predictions": 0, "scores": 0}
    set_level(WRONG)
    write(far / "flag", ""), write(far / "override", str(WRONG))
    assert dices(project.run(), names) == dict.fromkeys(names, 0)


UNOBSERVED = """
    @segmenter
    def built(image):
        count("built")
        return image[..., 0] > native("mod" + "el.y" + "ml")

    @segmenter
    def named(image):
        count("named")
        is_second = (image[0, :, 0] > 100).sum() == 2
        return image[..., 0] > (native("second.yml") if is_second else 100)

    @metric(better="higher", range=(0, 255))
    def table(pair):
        count("table")
        return native("tab" + "le.y" + "ml")
"""


def test_unobserved_reads_are_spot_checked(eight, calls):
    for name in ("model", "second", "table"):
        native_file(eight.folder / f"{name}.yml", RIGHT)
    write(eight.folder / "notes.md", "Try a lower level.")
    eight.campaign(methods("built", "named"), TOP.replace('"dice"', '"dice", "table"'), NATIVE + UNOBSERVED)
    eight.run()
    assert calls() == {"built": 8, "named": 8, "table": 16}
    eight.run()
    assert calls() == {}

    write(eight.folder / "notes.md", "It did not help.")
    eight.run()
    assert calls() == {"built": 3, "named": 3, "table": 3}
    eight.run()
    assert calls() == {}

    # No spot check takes the second item, but the plugin names this file.
    native_file(eight.folder / "second.yml", WRONG)
    assert dices(eight.run(), ["built", "named"]) == {"built": 1, "named": 7 / 8}
    native_file(eight.folder / "model.yml", WRONG)
    native_file(eight.folder / "table.yml", 7)
    results = eight.run()
    assert (results["built"]["dice"], results["built"]["table"], results["named"]["table"]) == (0, 7, 7)


def test_a_command_s_files_and_logs(eight, calls):
    """The command copies a saved mask, as a stand-in for a model with a file for each item."""
    shutil.copytree(eight.folder / "truth", eight.folder / "priors")
    script = """
        import os, shutil, sys, time
        print("run", file=open(os.environ["CALLS"], "a"))
        print(time.time_ns(), file=open("last_time", "w"))
        shutil.copy(os.path.join("priors", os.path.basename(sys.argv[1])), sys.argv[2])
    """
    write(eight.folder / "tool.py", script)
    command = json.dumps([sys.executable, "-S", "tool.py", "{input}", "{output}"])
    eight.campaign(f"[methods.copy]\ncommand = {command}\n", TOP)
    assert (eight.run()["copy"]["dice"], calls()) == (1, {"run": 8})
    assert (eight.run()["copy"]["dice"], calls()) == (1, {})
    write(eight.folder / "notes.md", "Hello")
    assert (eight.run()["copy"]["dice"], calls()) == (1, {"run": 3})
    assert (eight.run()["copy"]["dice"], calls()) == (1, {})
    save(eight.folder / "priors/c.png", np.zeros((6, 10)))
    assert eight.run()["copy"]["dice"] == 7 / 8


@pytest.mark.parametrize(("folder", "interpreter"), [("tool", None), ("bin", None), ("tool", "x64")])
def test_the_files_beside_a_command_s_script_count_wherever_it_lies(project, tmp_path_factory, folder, interpreter):
    """The command starts with the interpreter's full path, whose folder must not be taken for the script's."""
    tool = tmp_path_factory.mktemp("tools") / folder
    python = tmp_path_factory.mktemp(interpreter) / "interpreter" if interpreter else sys.executable
    if interpreter and not try_link(python, sys.executable):
        pytest.skip("symbolic links cannot be made here")
    shutil.copytree(project.folder / "truth", tool / "masks")
    script = """
        import os, shutil, sys
        (masks,) = filter(os.DirEntry.is_dir, os.scandir(os.path.dirname(__file__)))
        shutil.copy(os.path.join(masks, os.path.basename(sys.argv[1])), sys.argv[2])
    """
    command = json.dumps([str(python), "-S", str(write(tool / "tool.py", script)), "{input}", "{output}"])
    project.campaign(f"[methods.copy]\ncommand = {command}\n", TOP)
    assert project.run()["copy"]["dice"] == 1
    save(tool / "masks/c.png", np.zeros((6, 10)))
    assert project.run()["copy"]["dice"] == 2 / 3


def test_weights_that_are_saved_during_the_run(project, tmp_path_factory, monkeypatch):
    code = """
        def then_train(read, path, newer=None):
            def setup():
                import subprocess
                level = read(path())
                text = f"%YAML:1.0\\\\n---\\\\nlevel: 250\\\\n"
                subprocess.run([sys.executable, "-c", f"open({str(newer or path())!r}, 'w').write('{text}')"])
                return level
            return setup

        def in_python(path):
            return int(path.read_text().split()[-1])

        def cut(name, *arguments):
            return segmenter(name=name, setup=then_train(*arguments))(lambda image, level: image[..., 0] > level)

        import subprocess, sys
        def last():
            script = "import glob; print(max(glob.glob('e/*')))"
            return subprocess.check_output([sys.executable, "-c", script], text=True)

        seen = cut("seen", in_python, lambda: Path(os.environ["FAR"]))
        unseen = cut("unseen", native, lambda: Path("last.yml"))
        newer = cut("newer", native, lambda: last().strip(), "e/epoch2")
    """
    far = tmp_path_factory.mktemp("far") / "last.ckpt"
    monkeypatch.setenv("FAR", str(far))
    for path in (far, project.folder / "last.yml", project.folder / "e/epoch1"):
        native_file(path, RIGHT)
    names = ["seen", "unseen", "newer"]
    project.campaign(methods(*names), TOP, NATIVE + textwrap.indent(textwrap.dedent(code), "    "))
    assert dices(project.run(), names) == dict.fromkeys(names, 1)
    assert dices(project.run(), names) == dict.fromkeys(names, 0)


def test_a_file_elsewhere_and_a_variable_that_the_text_names(project, tmp_path_factory, monkeypatch):
    far = tmp_path_factory.mktemp("far")
    code = f"""
    @segmenter
    def spelled(image):
        return image[..., 0] > native(Path({str(far)!r}) / "nets" / "net.yml")

    @segmenter
    def beside(image, *, weights: Path):
        return image[..., 0] > native(f"{{weights}}.data")

    @segmenter
    def variable(image):
        return image[..., 0] > int(os.environ["LEVEL"])
    """
    names = ["spelled", "variable", "beside"]
    project.campaign(f"{methods(*names)}weights = {str(write(far / 'w.onnx', ''))!r}", TOP, NATIVE + code)
    for level, dice in ((RIGHT, 1), (WRONG, 0)):
        native_file(far / "nets/net.yml", level), native_file(far / "w.onnx.data", level)
        monkeypatch.setenv("LEVEL", str(level))
        assert dices(project.run(), names) == dict.fromkeys(names, dice)


def test_variables_search_paths_and_far_folders_count(eight, tmp_path_factory, monkeypatch, calls):
    models, tools, early, late = (tmp_path_factory.mktemp(name) for name in ("models", "tools", "early", "late"))
    code = f"""
    import subprocess, sys
    sys.path += [os.environ["EARLY"], os.environ["LATE"]]

    @segmenter
    def one_item(image):
        level = os.getenv("_".join(["MY", "LEVEL"]))
        return image[..., 0] > (int(level) if np.count_nonzero(image[0, :, 0] > {RIGHT}) == 2 else {RIGHT})

    @segmenter
    def copier(image):
        count("copier")
        return image[..., 0] > {RIGHT} + 0 * len(dict(os.environ))

    @segmenter
    def shadowed(image):
        import shadowed_net
        return image[..., 0] > shadowed_net.LEVEL

    @segmenter
    def in_a_folder(image, *, name: str = "net"):
        return image[..., 0] > native(Path({str(models)!r}) / f"{{name}}.yml")

    @segmenter
    def child(image):
        show = ["cmd", "/c", "type"] if sys.platform == "win32" else ["cat"]
        return image[..., 0] > int(subprocess.check_output([*show, os.path.join(os.environ["TOOLS"], "level")]))
    """
    for name, folder in (("EARLY", early), ("LATE", late), ("TOOLS", tools)):
        monkeypatch.setenv(name, str(folder))
    names = ["one_item", "copier", "shadowed", "in_a_folder", "child"]
    eight.campaign(methods(*names), TOP, NATIVE + code)

    def run(level, module_folder):
        monkeypatch.setenv("MY_LEVEL", str(level))
        write(module_folder / "shadowed_net.py", f"LEVEL = {level}")
        native_file(models / "net.yml", level)
        write(tools / "level", str(level))
        return dices(eight.run(), names)

    assert run(RIGHT, late) == dict.fromkeys(names, 1)
    calls()
    assert run(WRONG, early) == {"one_item": 7 / 8, "copier": 1, "shadowed": 0, "in_a_folder": 0, "child": 0}
    assert calls().get("copier", 0) <= 3


def test_a_notebook_s_function_follows_its_modules_and_their_files(project, tmp_path_factory, monkeypatch):
    far = tmp_path_factory.mktemp("far")
    write(far / "cell_helper.py", "LEVEL = int(open(__file__ + '.txt').read())\ndef cut(i): return i[..., 0] > LEVEL")
    write(far / "cell_helper.py.txt", str(RIGHT))
    monkeypatch.syspath_prepend(far)
    cell = {"__name__": "__main__", "segmenter": segmenter}
    exec("import cell_helper\n@segmenter\ndef mine(image): return cell_helper.cut(image)", cell)
    project.campaign(methods("mine"), TOP)
    assert project.run(plugins=[cell["mine"]])["mine"]["dice"] == 1
    assert project.run(plugins=[cell["mine"]]).computed["predictions"] == 0
    write(far / "cell_helper.py.txt", str(WRONG))
    assert project.run(plugins=[cell["mine"]])["mine"]["dice"] == 0
    del sys.modules["cell_helper"]


def test_segment_checks_images_and_frames(eight, calls):
    code = """
    @segmenter
    def built(image):
        count("built")
        return image[..., 0] > native(Path(__file__).with_name("mod" + "el.y" + "ml"))
    """
    file = plugin(eight.folder / "mine.py", NATIVE + code)
    for number, path in enumerate(sorted((eight.folder / "images").iterdir())):
        (eight.folder / "clip").mkdir(exist_ok=True)
        shutil.copy(path, eight.folder / f"clip/{number}.png")

    def area():
        total = 0
        for source, sequence in (("images", False), ("clip", True)):
            output = eight.folder / f"{source}-masks"
            segassay.segment_files(eight.folder / source, "built", output, sequence=sequence, plugins=[file], jobs=1)
            total += sum(np.count_nonzero(segassay.read_labels(path)) for path in output.rglob("*.png"))
        return total, calls().get("built", 0)

    native_file(eight.folder / "model.yml", RIGHT)
    assert area() == (2 * 6 * 36, 16)
    write(eight.folder / "notes.md", "Hello")
    assert area() == (2 * 6 * 36, 6)
    native_file(eight.folder / "model.yml", WRONG)
    assert area()[0] == 0


def test_a_codec_s_second_file_counts_in_score(tmp_path):
    header = "NDims = 2\nDimSize = 4 2\nElementType = MET_UCHAR\nElementDataFile = a.raw\n"
    for side in ("pred", "truth"):
        write(tmp_path / side / "a.mhd", header)
        (tmp_path / side / "a.raw").write_bytes(bytes([1, 1, 0, 0] * 2))
    folders = tmp_path / "pred", tmp_path / "truth"
    assert segassay.score(*folders, ["dice"], output=tmp_path / "out", jobs=1)["dice"] == 1
    (tmp_path / "pred/a.raw").write_bytes(bytes([0, 1, 1, 0] * 2))
    assert segassay.score(*folders, ["dice"], output=tmp_path / "out", jobs=1)["dice"] == 0.5


THRESHOLD = """
    @segmenter
    def built(image):
        count("built")
        return image[..., 0] > native("mod" + "el.y" + "ml")
"""


def test_a_folder_that_is_its_own_output_and_records_that_are_lost(eight, calls):
    eight.output = eight.folder
    native_file(eight.folder / "model.yml", RIGHT)
    eight.campaign(methods("built"), TOP, NATIVE + THRESHOLD)
    assert [(eight.run()["built"]["dice"], calls()) for _ in range(2)] == [(1, {"built": 8}), (1, {})]
    shutil.rmtree(eight.folder / ".segassay-usage")
    native_file(eight.folder / "model.yml", WRONG)
    assert eight.run()["built"]["dice"] == 0


def test_a_method_that_is_random_beyond_its_seed_is_computed_again(project):
    code = """
        @segmenter
        def dice_roll(image):
            return np.random.default_rng().random(image.shape[:2]) > 0.5
    """
    project.campaign(methods("dice_roll"), TOP, code)
    project.run()
    write(project.folder / "notes.md", "Hello")
    assert project.run().computed["predictions"] == 3


def test_a_library_counts_by_its_version(project, tmp_path_factory, monkeypatch):
    """Its code is the same throughout, so that only the version can tell."""
    site = tmp_path_factory.mktemp("site")
    monkeypatch.syspath_prepend(site)
    write(site / "cutter/__init__.py", "LEVEL = 100")
    code = "@segmenter\ndef uses(image):\n    import cutter\n    return image[..., 0] > cutter.LEVEL"
    project.campaign(methods("uses"), TOP, code)
    computed = []
    for version in ("1.0", "1.0", "2.0"):
        for earlier in site.glob("*.dist-info"):
            shutil.rmtree(earlier)
        info = f"cutter-{version}.dist-info"
        write(site / info / "METADATA", f"Name: cutter\nVersion: {version}")
        write(site / info / "RECORD", f"cutter/__init__.py,,\n{info}/METADATA,,\n")
        computed.append(project.run().computed["predictions"])
    assert computed == [3, 0, 3]


def test_plugins_that_write_files_as_they_run_do_not_disturb_each_other(project, caplog):
    code = """
        @segmenter
        def drawing(image):
            import cv2
            cv2.imwrite(f"debug-{time.time_ns()}.png", image), Path("last").write_text(str(time.time_ns()))
            return image[..., 0] > 100

        @segmenter
        def quiet(image):
            return image[..., 0] > 100 + len("another/text")
    """
    project.campaign(methods("drawing", "quiet"), TOP, code)
    project.run()
    for notes, checks in ((False, 0), (True, 2), (False, 0)):
        if notes:
            write(project.folder / "notes.md", "Hello")
        caplog.clear()
        assert project.run().computed["predictions"] == 0
        assert [message.partition(". ")[0] for message in caplog.messages] == [
            "Changed since the last run: notes.md"
        ] * checks


def test_a_mask_s_parts_and_a_codec_s_table_count(tmp_path):
    code = """
        @codec(reads="labels", suffixes=[".coded"])
        def coded(path):
            return np.array([[int(path.with_name("table").read_text()), 2, 0, 0]])

        @dataset
        def parts(*, path: Path):
            return Listing([Item("a", None, [path / "{class}.png"])], {"task": "semantic"})
    """
    plugin(tmp_path / "mine.py", code)
    write(tmp_path / "pred/a.coded", "")
    text = f'plugins = ["mine.py"]\n{TOP}\n[dataset]\nname = "parts"\npath = "truth"\n[methods.m]\npredictions = "pred"'
    campaign = write(tmp_path / "campaign.toml", text)
    save(tmp_path / "truth/2.png", [0, 1, 0, 0])
    found = []
    for first_class, first_label in (([1, 0, 0, 0], 1), ([0, 0, 0, 1], 1), ([1, 0, 0, 0], 0)):
        save(tmp_path / "truth/1.png", first_class)
        write(tmp_path / "pred/table", str(first_label))
        found.append(segassay.run(campaign, tmp_path / "out", jobs=1, report=False)["m"]["dice"])
    assert found == [1, 0.5, 0.5]


def test_an_editable_package_follows_what_it_found_as_it_was_imported(project, tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    write(site / "lab-1.dist-info/METADATA", "Name: lab\nVersion: 1")
    write(site / "lab-1.dist-info/entry_points.txt", "[segassay]\nlab = lab")
    write(site / "lab/__init__.py", "import os\nLEVEL = int(max(os.listdir(os.environ['FAR'])))")
    plugin(site / "lab/nets.py", "from . import LEVEL\n@segmenter\ndef net(image): return image[..., 0] > LEVEL")
    campaign = project.campaign(methods("net"), TOP)
    far = tmp_path_factory.mktemp("far")
    for level, dice in ((RIGHT, 1), (WRONG, 0)):
        write(far / str(level), "")
        env = {**os.environ, "PYTHONPATH": str(site), "FAR": str(far)}
        printed = cli_json("run", campaign, "-o", project.output, "--no-report", "-j", 1, env=env)
        assert printed["methods"]["net"]["summary"]["dice"] == dice


def test_an_edit_that_python_s_bytecode_would_hide(project, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    code = "@segmenter\ndef late(image):\n    from level import LEVEL\n    return image[..., 0] > LEVEL"
    project.campaign(methods("late"), TOP, code)
    for level, dice in ((RIGHT, 1), (WRONG, 0)):
        os.utime(write(project.folder / "level.py", f"LEVEL = {level}"), (10**9, 10**9))
        assert project.run()["late"]["dice"] == dice
