"""Small masks, and a way to follow a message's advice, for the tests of the protocol."""

import ast
import re

import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

import segassay
from segassay import InputError


def box(y, x, height, width, label=1, shape=(48, 48)):
    mask = np.zeros(shape, np.uint8)
    mask[y : y + height, x : x + width] = label
    return mask


def organs(*labels):
    """A volume with one block for each label, each a little longer than the last."""
    volume = np.zeros((4 * len(labels) + 8, 24, 12), np.uint8)
    for place, label in enumerate(labels):
        volume[2 + 4 * place : 5 + 4 * place, 2 : 10 + place % 12, 3:9] = label
    return volume


def cells(labels):
    return sum(box(1 + 8 * (k // 6), 1 + 8 * (k % 6), 6, 6, label).astype(np.int32) for k, label in enumerate(labels))


def store(path, mask):
    """Write with the format's usual library, in the axis order that the format counts in."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.name.endswith(".nii.gz"):
        nibabel.save(nibabel.Nifti1Image(mask.T, np.eye(4)), path)
    elif path.suffix == ".npy":
        np.save(path, mask)
    elif path.suffix == ".tif":
        tifffile.imwrite(path, mask, photometric="minisblack")
    else:
        Image.fromarray(mask.astype(np.uint8)).save(path)
    return path


def folder(path, masks, suffix=".npy", names=None):
    for name, mask in zip(names or range(len(masks)), masks, strict=True):
        store(path / f"case{name}{suffix}", mask)
    return path


def advice(message, option):
    """The first value that a message gives an option, with any option that directly follows it."""
    value = r"""("[^"]*"|\S*[^\s.,;])"""
    words = re.search(rf"\b{option.replace('-', '_')}={value}(?:, (\w+)={value}(?= to ))?", message)
    assert words, message
    options = {option.replace("-", "_"): words[1]} | ({words[2]: words[3]} if words[2] else {})
    return {name: ast.literal_eval(value) for name, value in options.items()}


def following(option, *arguments, **options):
    """Score, expect a stop that names `option`, and score again as it advises."""
    with pytest.raises(InputError) as stop:
        segassay.score(*arguments, jobs=1, **options)
    return segassay.score(*arguments, jobs=1, **options | advice(str(stop.value), option))
