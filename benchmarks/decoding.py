"""Every reader and writer beside the usual library, on five kinds of label map at two sizes.

Name some formats to time only those. A cell is how many times as fast segassay is; a row ends with its worst case.
"""

import json
import logging
import sys
import tempfile
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path

from timing import DATA, seconds

# isort: split
import imagecodecs
import nibabel
import numpy as np
import tifffile
from PIL import Image
from pycocotools import mask as rle
from pycocotools.coco import COCO
from scipy.io import loadmat, savemat

import segassay
from segassay_plugins.codecs.coco import coco_json

SHAPES = {"small": (321, 481), "large": (1015, 1521)}
KINDS = ("noise", "flat", "tiny regions", "Fortran", "64-bit")


def label_maps(shape):
    with Image.open(DATA / "semantic/voc_void/2007_000129.png") as image:
        real = np.array(image.resize(shape[::-1], Image.Resampling.NEAREST))
    y, x = np.indices(shape)
    tiny = (y // 6 * (shape[1] // 6 + 1) + x // 6).astype(np.uint16)
    noise = np.random.default_rng(0).integers(0, 19, shape, np.uint8)
    return noise, np.zeros(shape, np.uint8), tiny, np.asfortranarray(real), real.astype(np.int64)


def pillow_read(path):
    with Image.open(path) as image:
        return np.asarray(image)


def pillow_write(path, labels):
    Image.fromarray(labels.astype(np.uint8) if labels.itemsize > 2 else labels).save(path)


def grey_write(path, labels):
    pillow_write(path, labels.astype(np.uint8))


def colour_write(path, labels):
    pillow_write(path, np.dstack([labels, labels // 2, labels // 256 if labels.itemsize > 1 else labels]).astype("u1"))


def nibabel_write(path, labels):
    nibabel.save(nibabel.Nifti1Image(labels, np.eye(4), dtype=labels.dtype), path)


def npz_read(path):
    with np.load(path) as archive:
        return archive["arr_0"]


def seg_write(path, labels):
    rows, firsts = np.nonzero(np.diff(labels.astype(int), prepend=-1))
    lasts = (np.append(firsts[1:], 0) - 1) % labels.shape[1]
    runs = np.column_stack([labels[rows, firsts], rows, firsts, lasts]).tolist()
    header = f"height {labels.shape[0]}\nwidth {labels.shape[1]}\ndata\n"
    path.write_text(header + "".join(f"{label} {row} {first} {last}\n" for label, row, first, last in runs))


def seg_read(path):
    runs = np.loadtxt(path, int, skiprows=3)
    return runs[:, 0].repeat(runs[:, 3] - runs[:, 2] + 1)


def coco_write(path, labels):
    """The first hundred labels as objects."""
    masks = [rle.encode(np.asfortranarray(labels == label)) for label in np.unique(labels)[:100]]
    annotations = [
        {"id": number, "image_id": 1, "category_id": 1, "segmentation": {**mask, "counts": mask["counts"].decode()}}
        for number, mask in enumerate(masks)
    ]
    images = [{"id": 1, "height": labels.shape[0], "width": labels.shape[1]}]
    path.write_text(json.dumps({"images": images, "annotations": annotations}))


def coco_read(path):
    with redirect_stdout(None):
        index = COCO(path)
    for annotation in index.anns.values():
        index.annToMask(annotation)


def our_coco_read(path):
    for item in coco_json(path).items:
        item.truths[0]()


def nibabel_read(path):
    return np.asarray(nibabel.load(path, mmap=False).dataobj)


def matlab_write(path, labels):
    savemat(path, {"labels": labels}, do_compression=True)


# The library's name, its writer and its reader. A file to be read is written by the library.
FORMATS = {
    "png": ("Pillow", pillow_write, pillow_read),
    "rgb.png": ("imagecodecs", colour_write, lambda path: imagecodecs.png_decode(path.read_bytes())),
    "jpg": ("Pillow", colour_write, pillow_read),
    "gif": ("Pillow", grey_write, pillow_read),
    "bmp": ("Pillow", grey_write, pillow_read),
    "pgm": ("Pillow", pillow_write, pillow_read),
    "tif": ("tifffile", partial(tifffile.imwrite, compression="zlib"), tifffile.imread),
    "npy": ("NumPy", np.save, np.load),
    "npz": ("NumPy", np.savez_compressed, npz_read),
    "nii": ("nibabel", nibabel_write, nibabel_read),
    "nii.gz": ("nibabel", nibabel_write, nibabel_read),
    "mat": ("SciPy", matlab_write, loadmat),
    "seg": ("`loadtxt`", seg_write, seg_read),
    "json": ("pycocotools", coco_write, coco_read),
}
OUR_READERS = {"jpg": segassay.read_image, "json": our_coco_read}
WRITTEN = ("png", "tif", "npy", "npz", "nii", "nii.gz")
REAL = {
    "png": (segassay.read_image, "plants/A1/plant001_rgb.png"),
    "jpg": (segassay.read_image, "bsds500/data/images/val/101085.jpg"),
    "nii.gz": (segassay.read_segmentation, "volumes/spine/semantic/ref.nii.gz"),
    "mat": (segassay.read_segmentation, "bsds500/data/groundTruth/val/101085.mat"),
    "json": (our_coco_read, "coco/instances/instances_val2014_100.json"),
}


def row(title, library, jobs):
    times = [(seconds(ours, 0.02), seconds(theirs, 0.02)) for ours, theirs in jobs]
    ratios = [f"{theirs / ours:.2f}×" for ours, theirs in times]
    ours, theirs = min(times, key=lambda pair: pair[1] / pair[0])
    cells = " | ".join(ratios + [""] * (len(KINDS) - len(ratios)))
    print(f"| {title} | {library} | {cells} | {ours * 1e3:.2f} ms, {theirs * 1e3:.2f} ms |", flush=True)


def sweep(folder, suffix):
    library, write, read = FORMATS[suffix]
    our_read = OUR_READERS.get(suffix, segassay.read_segmentation)
    for size, shape in SHAPES.items():
        files = {folder / f"{kind}.{suffix}": labels for kind, labels in zip(KINDS, label_maps(shape), strict=True)}
        if suffix in WRITTEN:
            jobs = [(partial(segassay.write_labels, *file), partial(write, *file)) for file in files.items()]
            row(f"write {suffix}, {size}", library, jobs)
        for file in files.items():
            write(*file)
        row(f"read {suffix}, {size}", library, [(partial(our_read, path), partial(read, path)) for path in files])
    if suffix in REAL:
        our_read, name = REAL[suffix]
        row(f"read {name}", library, [(partial(our_read, DATA / name), partial(read, DATA / name))])


def main():
    logging.disable()  # The GIF masks have a palette of greys.
    print(f"| | library | {' | '.join(KINDS)} | ours, theirs |")
    with tempfile.TemporaryDirectory() as folder:
        for suffix in sys.argv[1:] or FORMATS:
            sweep(Path(folder), suffix)


if __name__ == "__main__":
    main()
