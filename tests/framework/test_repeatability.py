"""What a plugin keeps between calls cannot make a result wrong, stale or depend on the workers."""

import numpy as np
import pytest

from harness import write
from segassay import InputError

TOP = 'baselines = false\nmetrics = ["dice"]'


def test_a_segmenter_may_reuse_its_output_array(project):
    code = """
        RESULT = np.zeros((6, 10), bool)

        @segmenter
        def thrifty(image):
            return np.greater(image[..., 0], 100, out=RESULT)
    """
    project.campaign("[methods.thrifty]", TOP, code)
    assert project.run()["thrifty"]["dice"] == 1


def test_nothing_is_kept_from_a_method_whose_setup_failed(project):
    code = """
        @segmenter(setup=lambda: int(os.environ["LEVEL"]))
        def lenient(image, level):
            return image[..., 0] > (level or 255)
    """
    project.campaign("[methods.lenient]", TOP, code)
    assert list(project.run()["lenient"].failures) == ["a", "b", "c"]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEVEL", "100")
        assert project.run()["lenient"]["dice"] == 1


def test_a_file_counts_when_it_is_read_at_import_or_only_once(project):
    code = """
        import functools

        EARLY = int(Path(__file__).with_name("early.txt").read_text())
        late = functools.cache(lambda: int(Path(__file__).with_name("late.txt").read_text()))

        @segmenter
        def both(image, *, shift: int = 0):
            return image[..., 0] > EARLY + late() + shift
    """
    project.campaign("[methods.both]\nshift = [0, 1]", TOP, code)
    for early, late, dice in ((0, 250, 0), (0, 100, 1), (150, 100, 0)):
        write(project.folder / "early.txt", str(early))
        write(project.folder / "late.txt", str(late))
        assert [scores["dice"] for scores in project.run()["both"].datasets[""].scores.values()] == [dice, dice]


def test_the_global_generators_start_afresh_for_each_item(project):
    code = """
        @segmenter
        def compiled(image):
            from draws import draw
            return np.arange(60).reshape(6, 10) < 60 * draw()

        @metric(better="higher", range=(0, 2))
        def lucky(pair):
            return pair.prediction.mean() + np.random.random()
    """
    draws = "import random\nfrom segassay_api.jit import kernel\n@kernel\ndef draw():\n    return random.random()"
    write(project.folder / "draws.py", draws)
    project.campaign("[methods.compiled]", 'baselines = false\nmetrics = ["lucky"]', code)
    first = np.random.RandomState(0).random()  # Both generators are this Mersenne Twister.
    expected = {"lucky": pytest.approx(np.ceil(60 * first) / 60 + first)}
    assert project.run()["compiled"].per_item == dict.fromkeys("abc", expected)


def test_a_kernel_follows_an_edit_to_another_file(project):
    code = """
        from segassay_api.jit import kernel
        from level import LEVEL

        @kernel
        def level():
            return LEVEL

        @segmenter
        def compiled(image):
            return image[..., 0] > level()
    """
    project.campaign("[methods.compiled]", TOP, code)
    for level, dice in ((255, 0), (100, 1)):
        write(project.folder / "level.py", f"LEVEL = {level}")
        assert project.run()["compiled"]["dice"] == dice


def test_a_damaged_store_is_named(project):
    project.campaign('[methods.t]\npredictions = "truth"', TOP)
    project.run()
    store = project.output / "results.sqlite"
    store.write_bytes(store.read_bytes()[:4096].ljust(store.stat().st_size, b"\0"))
    with pytest.raises(InputError, match=r"results\.sqlite.*Move it away"):
        project.run()
