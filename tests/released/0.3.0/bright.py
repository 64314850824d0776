from segassay_api import Image, Labels, segmenter


@segmenter
def bright(image: Image) -> Labels:
    return image[..., 0] > 100
