import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

DATA = (Path(__file__).resolve().parents[2] / "shared" / "data").resolve()
OPTIONAL = ("dask", "h5py", "onnxruntime", "pyproj", "rasterio", "torch", "transformers", "zarr")


@pytest.fixture(scope="session")
def data():
    """The public data sets, which are not part of the project."""
    if not DATA.is_dir():
        if os.environ.get("CI"):
            pytest.fail(f"{DATA} is missing")
        pytest.skip("../shared/data is absent")
    return DATA


@pytest.fixture
def project(tmp_path):
    from harness import Project

    return Project(tmp_path)


class _Module(pytest.Module):
    """A file that imports the library of a missing extra is skipped. Some extras have no wheels for some systems."""

    def collect(self):
        try:
            return super().collect()
        except self.CollectError as error:
            missing = error.__cause__.name if isinstance(error.__cause__, ModuleNotFoundError) else None
            if missing in OPTIONAL and not os.environ.get("CI"):
                pytest.skip(f"{missing} is not installed", allow_module_level=True)
            raise


def pytest_pycollect_makemodule(module_path, parent):
    return _Module.from_parent(parent, path=module_path)
