"""`sam` and `huggingface` against transformers' own processors, on tiny networks and on the real SAM."""

import shutil
import subprocess
import sys

import numpy as np
import pytest
import torch
import transformers as tf
from PIL import Image
from skimage.data import astronaut
from transformers.models.mask2former.modeling_mask2former import Mask2FormerForUniversalSegmentationOutput

import segassay
import tiny_models
from harness import save
from segassay.segmenting.simulated_user import simulate
from segassay_api import Box, InputError, Mask, PluginError, Point, Scribble
from segassay_plugins.segmenters._models import locating
from segassay_plugins.segmenters.models import huggingface, sam
from segassay_plugins.segmenters.rsst import mrsst

PHOTO = astronaut()[:384:8, ::8].copy()
SHAPE = PHOTO.shape[:2]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    top = tmp_path_factory.mktemp("models")
    return {name: str(getattr(tiny_models, name)(top / name)) for name in ("segformer", "mask2former", "sam", "dinov2")}


@torch.inference_mode()
def by_transformers(folder, network, processor, kind, **options):
    processor = processor.from_pretrained(folder)
    outputs = network.from_pretrained(folder)(**processor(Image.fromarray(PHOTO), return_tensors="pt"))
    return getattr(processor, f"post_process_{kind}_segmentation")(outputs, target_sizes=[SHAPE], **options)[0]


def by_segformer(folder):
    return by_transformers(folder, tf.SegformerForSemanticSegmentation, tf.SegformerImageProcessorPil, "semantic")


def by_mask2former(folders, kind, **options):
    parts = tf.Mask2FormerForUniversalSegmentation, tf.Mask2FormerImageProcessorPil
    return by_transformers(folders["mask2former"], *parts, kind, **options)


def test_a_semantic_model_gives_named_probabilities(folders):
    found = segassay.segment(PHOTO, "huggingface", model=folders["segformer"])
    assert np.array_equal(found.labels, by_segformer(folders["segformer"]))
    assert len(np.unique(found.labels)) > 1
    assert (found.class_names, found.probabilities.values.shape) == (tiny_models.NAMES, (3, *SHAPE))


def test_classes_are_paired_by_name(folders):
    found = segassay.segment(PHOTO, "huggingface", model=folders["mask2former"], kind="semantic")
    expected = np.asarray(by_mask2former(folders, "semantic"))
    truth = Mask(np.array([7, 23, 26])[expected], class_names={7: "road", 23: "sky", 26: "car"})
    assert segassay.score(found, truth, "miou", task="semantic")["miou"] == 1


def test_instances_keep_their_overlaps_scores_and_classes(folders):
    from pycocotools import mask as coco

    found = segassay.segment(PHOTO, "huggingface:kind=instance,min_score=0", model=folders["mask2former"])
    expected = by_mask2former(folders, "instance", threshold=0, return_binary_maps=True)
    planes = [coco.decode(dict(each.rle)) for each in found.segments]
    assert np.array_equal(planes, expected["segmentation"])
    assert np.sum(planes, axis=0).max() > 1
    described = [(each["label_id"], each["score"]) for each in expected["segments_info"]]
    assert [(each.category, each.score) for each in found.segments] == described


@pytest.mark.parametrize("kind", ["instance", "panoptic"])
def test_a_model_may_find_nothing(folders, kind):
    found = segassay.segment(PHOTO, "huggingface:min_score=1,stuff=none", model=folders["mask2former"], kind=kind)
    assert (found.segments, found.labels.any()) == ((), False)


def test_a_processor_that_pads_to_a_fixed_size_does_not_squeeze_the_masks(folders, tmp_path):
    shutil.copytree(folders["mask2former"], tmp_path, dirs_exist_ok=True)
    sizes = {"size": {"height": 64, "width": 64}, "pad_size": {"height": 128, "width": 128}}
    tf.Mask2FormerImageProcessorPil(**sizes).save_pretrained(tmp_path)
    pipeline = huggingface.setup(model=str(tmp_path), kind="semantic")

    def find_what_is_bright(pixel_values, **_):
        bright = (pixel_values[:, :1] > 1).float()
        return Mask2FormerForUniversalSegmentationOutput(
            class_queries_logits=20 * torch.eye(4)[None, :2],
            masks_queries_logits=40 * torch.cat([1 - bright, bright], 1) - 20,
        )

    pipeline._network.forward = find_what_is_bright
    square = np.pad(np.ones((32, 32), np.uint8), ((32, 0), (32, 0)))
    assert np.array_equal(pipeline.segment(np.dstack([255 * square] * 3), 0.5).labels, square)


def test_panoptic_stuff_is_fused_and_things_stay_apart(folders):
    # Each query claims one stripe. With its own fusing, transformers gives the two cars one id.
    pipeline = huggingface.setup(model=folders["mask2former"], kind="panoptic", stuff="0-1")
    classes, stripes = torch.tensor([0, 2, 0, 2]), torch.eye(4)[None, :, None, :].expand(1, 4, 4, 4)
    outputs = Mask2FormerForUniversalSegmentationOutput(
        class_queries_logits=20 * torch.eye(4)[None, classes], masks_queries_logits=40 * stripes - 20
    )
    pipeline._network.forward = lambda **_: outputs
    found = pipeline.segment(np.zeros((8, 8, 3), np.uint8), 0.5)
    assert found.labels.tolist() == [[1, 1, 2, 2, 1, 1, 3, 3]] * 8
    assert [segment.category for segment in found.segments] == [0, 2, 2]


def test_a_stack_of_masks_may_count_from_one_as_rf_detr_s_does(folders):
    pipeline = huggingface.setup(model=folders["mask2former"], kind="instance")
    infos = [{"id": number, "label_id": 2, "score": 0.9} for number in (1, 2)]
    result = {"segmentation": torch.eye(2, dtype=torch.bool)[:, None], "segments_info": infos}
    pipeline._processor.post_process_instance_segmentation = lambda *_, **__: [result]
    assert pipeline.segment(np.zeros((1, 2, 3), np.uint8), 0.5).labels.tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("spec", "model", "message"),
    [
        ("huggingface", "mask2former", "Give kind=semantic"),
        ("huggingface:kind=panoptic", "mask2former", "stuff=80-132"),
        ("huggingface:kind=panoptic,stuff=1-3", "mask2former", "classes 0 to 2"),
        ("huggingface:kind=instance", "segformer", "knows no objects"),
        ("huggingface:device=abacus", "segformer", "Try device=cpu"),
        ("huggingface", "sam", "Use sam:model="),
    ],
)
def test_a_wrong_setting_is_explained(folders, spec, model, message):
    with pytest.raises((InputError, PluginError), match=message):
        segassay.segment(PHOTO, spec, model=folders[model])


@pytest.mark.parametrize(("step", "kind"), [("do_pad", "semantic"), ("do_split_image", "instance")])
def test_eomt_gives_only_what_its_processor_can_undo(tmp_path, step, kind):
    config = tf.EomtConfig(hidden_size=8, num_hidden_layers=1, num_attention_heads=1, image_size=32, num_blocks=1)
    tiny_models.saved(tmp_path, tf.EomtForUniversalSegmentation, config, tf.EomtImageProcessorPil(**{step: True}))
    with pytest.raises(InputError, match="Give kind="):
        huggingface.setup(model=str(tmp_path), kind=kind)


def test_a_backbone_gets_no_random_head(tmp_path):
    with pytest.raises(InputError, match="has no weights for decode_head"):
        huggingface.setup(model=str(tiny_models.segformer(tmp_path, kind=tf.SegformerModel)))


def test_a_model_is_loaded_again_after_retraining(tmp_path):
    for seed in (0, 1):
        folder = str(tiny_models.segformer(tmp_path, seed))
        assert np.array_equal(segassay.segment(PHOTO, "huggingface", model=folder).labels, by_segformer(folder))


def test_the_version_of_a_hub_model_is_its_commit(monkeypatch):
    def download(name, file, revision):
        return f"/cache/{name}/snapshots/{revision or 'latest'}/{file}"

    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    assert [sam.version(model=name) for name in ("a/b", "a/b@v1")] == ["latest", "v1"]
    assert [huggingface.version(model="a/b"), mrsst.version(features="a/b")] == ["latest", "latest"]


@pytest.mark.parametrize("shape", [(1, 1), (1, 64), (48, 1), SHAPE])
def test_mrsst_takes_features_of_a_picture_of_any_shape(folders, shape):
    image = PHOTO[: shape[0], : shape[1]]
    plain, tree = (segassay.segment(image, "mrsst", hierarchy=True, features=f) for f in (None, folders["dinov2"]))
    assert np.array_equal(tree.leaves, plain.leaves)
    assert np.array_equal(tree.altitudes, plain.altitudes) == (len(tree.parents) == 1)


@pytest.mark.parametrize(("settings", "most"), [({}, 2000), ({"leaves": 300}, 300)])
def test_mrsst_starts_from_more_leaves_with_features_unless_told(folders, settings, most):
    image = np.random.default_rng(0).integers(0, 256, (240, 240, 3), np.uint8)
    tree = segassay.segment(image, "mrsst", hierarchy=True, features=folders["dinov2"], **settings)
    assert most / 2 < len(np.unique(tree.leaves)) <= most


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr(locating.importlib.util, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r'pip install .*"onnxruntime>=.*" "torch>=.*" "transformers>='):
        sam.setup()


def test_other_work_imports_no_network_library(tmp_path):
    code = (
        "import sys, segassay\n"
        f"segassay.score(segassay.segment({str(save(tmp_path / 'a.png', PHOTO))!r}, 'mrsst'), [[0] * 64] * 48, 'gce')\n"
        "print(*{'torch', 'transformers', 'onnxruntime', 'huggingface_hub'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout.strip() == b""


@pytest.fixture(scope="module")
def embedded(folders):
    return sam.prepare(PHOTO, sam.setup(model=folders["sam"]))


@torch.inference_mode()
def test_sam_gets_what_its_own_processor_would_give(folders, embedded):
    sizes = {"size": {"longest_edge": 128}, "pad_size": {"height": 128, "width": 128}}
    processor = tf.SamProcessor(tf.SamImageProcessorPil(**sizes))
    network = tf.SamModel.from_pretrained(folders["sam"])

    def decoded(previous=None, **prompts):
        inputs = processor(Image.fromarray(PHOTO), return_tensors="pt", **prompts).to(torch.float32)
        logits = network(**inputs, input_masks=previous, multimask_output=False).pred_masks
        (masks,) = processor.post_process_masks(logits, inputs["original_sizes"], inputs["reshaped_input_sizes"])
        return logits[0], masks[0, 0].numpy()

    box, boxes = Box((5, 10), (31, 51)), [[[10, 5, 50, 30]]]
    logits, first = decoded(input_boxes=boxes)
    _, second = decoded(logits, input_boxes=boxes, input_points=[[[20, 12]]], input_labels=[[0]])
    assert not np.array_equal(first, second)
    assert np.array_equal(embedded.segment([box]), first)
    assert np.array_equal(embedded.segment([box, Point((12, 20), 0)]), second)


def test_a_mask_depends_on_the_prompts_alone(folders, embedded):
    prompts = [Point((9, 9)), Scribble(((20, 5), (20, 6)), 2), Point((30, 40), 0), Box((1, 2), (30, 40), 3)]
    one_by_one = [embedded.segment(prompts[:count]) for count in (1, 2, 3, 4, 2)]
    assert np.array_equal(one_by_one[1], one_by_one[4])
    assert np.array_equal(one_by_one[3], segassay.segment(PHOTO, "sam", model=folders["sam"], prompts=prompts))
    assert not embedded.segment([Point((9, 9), 0)]).any()


def test_the_real_sam_finds_objects_from_a_click_and_a_box(data):
    """The only test that downloads a model."""
    image = segassay.read_image(data / "scribbles/images/124084.jpg")
    truth = np.asarray(Image.open(data / "scribbles/ground-truth/124084.png").convert("L"))
    embedded = sam.prepare(image, sam.setup())
    rows, columns = np.nonzero(truth == 255)
    box = Box((rows.min(), columns.min()), (rows.max() + 1, columns.max() + 1), 2)

    def iou(found):
        return (found & (truth == 255)).sum() / ((found | (truth == 255)) & (truth != 128)).sum()

    assert iou(embedded.segment([box]) == 2) > 0.9
    assert iou(simulate(embedded.segment, truth == 255, truth == 128, 4).masks[-1].labels) > 0.9


def test_another_kind_of_sam_is_not_sent_back_to_huggingface(tmp_path):
    tf.SamHQConfig().save_pretrained(tmp_path)
    with pytest.raises(InputError, match="Register it in a plugin"):
        sam.setup(model=str(tmp_path))
