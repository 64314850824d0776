"""Writing one document for any number of masks and sequences."""

from fractions import Fraction
from pathlib import Path

from segassay_api import Host, InputError
from segassay_plugins.codecs._mpeg7.document import Detail, Document, check_fits, new_document
from segassay_plugins.codecs._mpeg7.regions import regions_of
from segassay_plugins.codecs._mpeg7.subjects import Subject
from segassay_plugins.codecs._mpeg7.videos import add_video


def write(path: Path, subjects: list[Subject], detail: Detail, rate: str | float | None, host: Host) -> None:
    frames_a_second = None if rate is None else _exact(rate)
    with new_document(path, detail) as document:
        for place, subject in enumerate(subjects):
            if subject.is_sequence:
                add_video(document, f"v{place}", subject, frames_a_second, host)
            else:
                _add_image(document, f"i{place}", subject, host)


def _add_image(document: Document, identifier: str, subject: Subject, host: Host) -> None:
    layers = regions_of(host.read_labels(subject.labels), subject.labels)
    image = None
    if document.detail.colours:
        if subject.media is None:
            raise InputError(f"Colours need the photograph of {subject.labels}. Give it, or its folder, with --media.")
        image = host.read_image(subject.media)
        check_fits(image, subject.media, layers[0], subject.labels)
    with document.content("Image", identifier, subject.media, layers[0]):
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
