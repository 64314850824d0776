"""The plant contour beside scikit-image's Chan-Vese, which gets only the a* channel, ready converted."""

from timing import DATA, report, seconds  # isort: skip

import time
from functools import partial

import numpy as np
from PIL import Image
from skimage.color import rgb2lab
from skimage.segmentation import chan_vese

import segassay


def main():
    for name in ("A1/plant006", "A1/plant108", "Ara2013/plant001"):
        image = np.asarray(Image.open(DATA / f"plants/{name}_rgb.png").convert("RGB"))
        ours = seconds(partial(segassay.segment, image, "plant_contour"), 0.3)
        a = rgb2lab(image)[..., 1].astype(np.float32)
        # Besides its defaults, the peer gets a start close to the answer and our limit on steps.
        helped = {"init_level_set": np.where(a < a.min() / 2, 1.0, -1.0), "max_num_iter": 80}
        for peer, settings in (("chan_vese", {}), ("chan_vese, good start, 80 steps", helped)):
            start = time.perf_counter()
            chan_vese(a, **settings)
            report(f"plant_contour, {name}", ours, peer, time.perf_counter() - start, 5)


if __name__ == "__main__":
    main()
