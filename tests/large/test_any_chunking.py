"""Any chunking gives the numbers that the whole arrays give."""

import math
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from skimage.measure import label

import segassay
from large_files import blobs, only_in_blocks, save_zarr
from segassay.protocol.block_pieces import pieces_in_blocks
from segassay_api import BlockArray, Grid, Mask, identity_of
from segassay_plugins.metrics._distances import block_surfaces
from segassay_plugins.metrics._distances.tile_cache import TileCache


class Chunked(BlockArray):
    """An array in memory that gives up only windows, and lacks its chunks of zeros."""

    def __init__(self, values, chunks):
        self.values = values
        super().__init__(values.shape, values.dtype, chunks, identity_of(values, chunks))

    def read(self, window):
        return self.values[window]

    def stored_boxes(self):
        starts = np.unique(np.argwhere(self.values != 0) // self.chunks, axis=0) * self.chunks
        return np.stack([starts, starts + self.chunks], axis=1)


@st.composite
def pairs(draw, labels=4):
    """A prediction and a truth, each with chunks of its own and an empty part."""
    ndim = draw(st.sampled_from([2, 3]))
    shape = draw(st.tuples(*[st.integers(9, 30) if ndim == 2 else st.integers(5, 10)] * ndim))
    sides = []
    for _ in range(2):
        values = blobs(shape, draw(st.integers(0, 10**6)), labels).astype(draw(st.sampled_from(["u1", "i4", "u8"])))
        values[draw(st.integers(2, shape[0])) :] = 0
        values[:2, :4] = np.repeat([1, 2], 2).reshape(4, *[1] * (ndim - 2))
        sides.append((values, draw(st.tuples(*[st.sampled_from([3, 4, 6, 8, 12])] * ndim))))
    return sides


def assert_same(sides, metrics, truth_fields=None, prediction_fields=None, **options):
    (prediction, predicted_chunks), (truth, true_chunks) = sides
    fields = dict(truth_fields or {})
    whole = Mask(prediction, **prediction_fields or {}), Mask(truth, **fields)
    options["axes"] = "dhw"[-truth.ndim :]
    expected = segassay.score(*whole, metrics, **options)
    if "void" in fields:
        fields["void"] = Chunked(fields["void"], true_chunks)
    with only_in_blocks():
        masks = (
            Mask(Chunked(prediction, predicted_chunks), **prediction_fields or {}),
            Mask(Chunked(truth, true_chunks), **fields),
        )
        found = segassay.score(*masks, metrics, jobs=1, **options)
    assert not found.failures
    assert dict(found) == pytest.approx(dict(expected), rel=1e-9, nan_ok=True)


few = settings(max_examples=8)


@few
@given(pairs(), st.sampled_from([None, 0, 3]))
def test_partitions(sides, ignore):
    metrics = ["voi", "adjusted_rand", "adapted_rand_error", "covering", "gce"]
    assert_same(sides, metrics, task="partition", ignore=ignore)


@few
@given(pairs(labels=9), st.integers(0, 99))
def test_objects_across_seams_with_a_void_of_its_own(sides, seed):
    void = blobs(sides[1][0].shape, seed) == 1
    assert_same(sides, ["pq", "object_f1", "aji", "dice"], {"void": void}, task="instance")


@few
@given(
    pairs(),
    st.sampled_from([{}, {"ignore": 3}, {"label_groups": {"a": [1, 2], "b": [2, 4]}}, {"label_map": "1=2,2=1"}]),
)
def test_classes(sides, options):
    assert_same(sides, ["miou", "dice", "accuracy", "assd"], task="semantic", **{"label_map": "none", **options})


@few
@given(pairs(), st.sampled_from(["deepmind", "medpy", "monai"]), st.sampled_from([None, 3]))
def test_surface_distances(sides, convention, ignore):
    metrics = [f"{name}:convention={convention}" for name in ("hausdorff", "hd95", "assd", "masd", "nsd")]
    assert_same(sides, metrics, task="binary", ignore=ignore, spacing=(2.3, 0.7, 1.1)[-sides[0][0].ndim :])


@pytest.mark.parametrize("convention", ["deepmind", "medpy"])
@pytest.mark.parametrize("shape", [(200, 260), (70, 50, 60)])
def test_surfaces_that_lie_many_blocks_apart(shape, convention):
    rng, sides = np.random.default_rng(1), []
    for _ in range(2):
        values = np.zeros(shape, np.uint8)
        for corner in rng.integers(0, shape, (5, len(shape))):
            values[tuple(slice(start, start + 9) for start in corner)] = 1
        sides.append((values, (16,) * len(shape)))
    metrics = [f"{name}:convention={convention}" for name in ("hausdorff", "hd95", "assd")]
    assert_same(sides, metrics, task="binary", spacing=(1.7, 1.0, 0.8)[-len(shape) :])


@pytest.mark.parametrize("convention", ["deepmind", "medpy"])
@pytest.mark.parametrize("reach", [0, 0.6, 3])
@pytest.mark.parametrize(("shape", "chunks"), [((70, 150), (20, 70)), ((20, 18, 24), (7, 9, 8))])
def test_surfaces_whose_nearest_neighbours_lie_beyond_the_margin(monkeypatch, shape, chunks, reach, convention):
    """The reach decides whether the first pass or the second one searches the other blocks."""
    monkeypatch.setattr(block_surfaces, "_MARGIN_STEPS", 1)
    monkeypatch.setattr(block_surfaces, "_REACH", reach)
    rng = np.random.default_rng(2)
    sides = [((rng.random(shape) < share).astype(np.uint8), chunks) for share in (0.004, 0.02)]
    sides[0][0][-3:, ..., -9:] = 1
    metrics = [f"{name}:convention={convention}" for name in ("hausdorff", "hd95", "assd")]
    assert_same(sides, metrics, task="binary", spacing=(1.7, 1.0, 0.8)[-len(shape) :])


class Counted(Chunked):
    pixels_read = 0

    def read(self, window):
        self.pixels_read += self.values[window].size
        return super().read(window)


def test_surfaces_read_each_pixel_once():
    masks = [Counted(blobs((90, 100), seed, labels=1) > 0, (20, 30)) for seed in (11, 12)]
    with only_in_blocks():
        block_surfaces.surfaces_in_blocks(masks, (1.0, 1.0), between_pixels=True)
    assert [mask.pixels_read for mask in masks] == [90 * 100] * 2


@pytest.mark.parametrize(("most_bytes", "reads"), [(0, 2), (50, 2), (10**4, 1)])
def test_the_tile_cache_gives_any_window_and_forgets_what_does_not_fit(most_bytes, reads):
    mask, cache = Counted(np.random.default_rng(0).random((20, 45)) < 0.5, (7, 13)), TileCache(most_bytes)
    with only_in_blocks():
        assert np.array_equal(cache.part(mask, (slice(-2, 23), slice(-1, 50))), np.pad(mask.values, ((2, 3), (1, 5))))
        assert np.array_equal(cache.part(mask, (slice(3, 19), slice(11, 42))), mask.values[3:19, 11:42])
    assert mask.pixels_read == reads * mask.size


def test_surfaces_where_the_absent_chunks_are_foreground():
    sides = [(np.pad(blobs((9, 9), seed, labels=1), ((30, 40), (45, 20))), (4, 4)) for seed in (0, 1)]
    assert_same(sides, ["hausdorff", "assd"], task="binary", background=1, prediction_background=1)


@few
@given(pairs(labels=2), st.sampled_from([6, 18, 26]), st.sampled_from(["instance", "partition", "panoptic"]))
def test_components(sides, neighbours, task):
    options = {"components_on": "both"} | ({"things": [1]} if task == "panoptic" else {})
    assert_same(sides, ["voi" if task == "partition" else "pq"], task=task, components=neighbours, **options)


@given(pairs(labels=2), st.integers(1, 3))
def test_pieces_have_the_numbers_that_scikit_image_gives(sides, connectivity):
    values, chunks = sides[0]
    connectivity = min(connectivity, values.ndim)
    with only_in_blocks():
        pieces, owners = pieces_in_blocks(Chunked(values, chunks), 0, connectivity)
        found = pieces.part(pieces.window)
    assert np.array_equal(found, label(values.astype(int), connectivity=connectivity))
    assert np.array_equal(owners[found], values)


@few
@given(pairs(), st.data())
def test_a_prediction_that_is_flipped_turned_and_cropped(sides, data):
    (prediction, chunks), truth = sides
    ndim, steps = prediction.ndim, np.eye(3)[: prediction.ndim]
    order, flipped = data.draw(st.permutations(range(ndim))), data.draw(st.integers(0, ndim - 1))
    prediction, origin, own_steps = prediction[:, 1:-1], steps[1].copy(), steps.copy()
    origin += (prediction.shape[flipped] - 1) * steps[flipped]
    own_steps[flipped] *= -1
    grid = Grid(tuple(origin), tuple(map(tuple, own_steps[order])), "stage")
    turned = np.flip(prediction, flipped).transpose(order), chunks
    true_grid = Grid((0, 0, 0), tuple(map(tuple, steps)), "stage")
    assert_same([turned, truth], ["pq", "dice", "assd"], {"grid": true_grid}, {"grid": grid}, task="instance")


@few
@given(pairs())
def test_probabilities_and_labels_in_floats(sides):
    (prediction, chunks), (truth, true_chunks) = sides
    noise = np.random.default_rng(0).uniform(0, 0.4, prediction.shape)
    floats = np.where(truth == 3, math.nan, truth > 0).astype(np.float32), true_chunks
    assert_same([(0.6 * (prediction > 0) + noise, chunks), floats], ["dice", "assd"], threshold=0.5)


@few
@given(pairs(labels=9), st.sampled_from([2, 3]))
def test_zarr_files(sides, version):
    with tempfile.TemporaryDirectory() as folder:
        paths = [save_zarr(Path(folder, f"{k}.zarr"), *side, zarr_format=version) for k, side in enumerate(sides)]
        options = {"metrics": ["pq", "voi"], "axes": "dhw"[-sides[0][0].ndim :], "jobs": 1}
        with only_in_blocks():
            found = segassay.score(*paths, **options)
    assert dict(found) == pytest.approx(dict(segassay.score(sides[0][0], sides[1][0], **options)))


@few
@given(pairs(), st.data())
def test_a_prediction_at_another_resolution(sides, data):
    (prediction, chunks), truth = sides
    ndim, steps = prediction.ndim, np.eye(3)[: prediction.ndim]
    assert_same([(prediction[::2, ::3], chunks), truth], ["pq", "dice"], resize=True, task="instance")
    order, flipped = data.draw(st.permutations(range(ndim))), data.draw(st.integers(0, ndim - 1))
    own_steps = steps * np.reshape(data.draw(st.tuples(*[st.sampled_from([0.4, 1.5, 2])] * ndim)), (-1, 1))
    origin = (prediction.shape[flipped] - 1) * own_steps[flipped] + data.draw(st.sampled_from([-1, 0, 0.5])) * steps[1]
    own_steps[flipped] *= -1
    grids = [Grid(tuple(o), tuple(map(tuple, s)), "stage") for o, s in (((0, 0, 0), steps), (origin, own_steps[order]))]
    turned = np.flip(prediction, flipped).transpose(order), chunks
    assert_same([turned, truth], ["pq", "dice"], *({"grid": grid} for grid in grids), resample=True, task="instance")
