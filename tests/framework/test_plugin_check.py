"""What `plugins check` may be given."""

from pathlib import Path

import pytest

import segassay
import segassay_plugins.datasets
from segassay_api import InputError

FOLDER = Path(segassay_plugins.datasets.__file__).parent


@pytest.mark.parametrize("target", [FOLDER, FOLDER / "__init__.py", "segassay_plugins.datasets"])
def test_a_package_stands_for_all_its_plugins(target):
    names = {"bsds", "cityscapes", "coco", "davis", "folder", "leaves", "nnunet", "voc"}
    assert set(segassay.check_plugins(target)) == names


def test_an_installed_plugin_is_found_by_its_name():
    assert segassay.check_plugins("voc") == {"voc": []}


def test_a_package_that_is_not_installed_is_told_so(tmp_path):
    with pytest.raises(InputError, match="pip install -e"):
        segassay.check_plugins(tmp_path)
