"""Writing one document for any number of masks and sequences."""

import os
from fractions import Fraction
from pathlib import Path

from segassay_api import Host, InputError
from segassay_plugins.codecs._mpeg7.document import Detail, Document, new_document
from segassay_plugins.codecs._mpeg7.media import Media, check_fits
from segassay_plugins.codecs._mpeg7.regions import regions_of
from segassay_plugins.codecs._mpeg7.subjects import Subject
from segassay_plugins.codecs._mpeg7.videos import add_video


def write(
    path: Path, subjects: list[Subject], media: Media, detail: Detail, rate: str | float | None, host: Host
) -> None:
    """Write one document that describes all the subjects. `rate` is in frames a second."""
    frames_a_second = None if rate is None else _exact(rate)
    with new_document(path, detail) as document:
        for place, subject in enumerate(subjects):
            if subject.is_sequence:
                add_video(document, f"v{place}", subject, media, frames_a_second, host)
            else:
                _add_image(document, f"i{place}", subject, media, host)


def _add_image(document: Document, identifier: str, subject: Subject, media: Media, host: Host) -> None:
    layers = regions_of(host.read_labels(subject.labels), subject.labels)
    mask, colours = layers[0].mask, document.detail.colours
    recorded = media.recorded(mask, subject.labels)
    given = media.of(subject, recorded)
    photograph = given or (recorded if recorded and os.path.isfile(recorded) else None)
    if colours and photograph is None:
        raise InputError(f"Colours need the photograph of {subject.labels}. Give it, or its folder, with --media.")
    image = None
    if photograph and (given or colours):
        image = host.read_image(photograph)
        check_fits(image, photograph, mask, subject.labels)
    # A description is shared more widely than the folders of its author, so only given media is linked.
    with document.content("Image", identifier, given or (recorded and recorded.name), mask.shape):
        document.add_mask(identifier, subject.name, subject.labels, layers)
        for place, regions in enumerate(layers):
            document.add_regions(identifier, f"{identifier}.a{place}" if layers[1:] else identifier, regions, image)


def _exact(rate: str | float) -> Fraction:
    try:
        if 0 < float(str(rate).partition("/")[0]) < 1e9 and (exact := Fraction(str(rate))) > 0:
            return exact
    except (ValueError, ZeroDivisionError):
        pass
    raise InputError(f"The rate must be a number of frames a second, such as 25 or 30000/1001, not {rate!r}.")
