"""Names from the standard, and those of segassay's own convention for label masks."""

MPEG7 = "urn:mpeg:mpeg7:schema:2001"
XSI = "http://www.w3.org/2001/XMLSchema-instance"
TYPE = f"{{{XSI}}}type"

TOOL = "urn:segassay"
MASK = f"{TOOL}:labelMask"
LABEL = f"{TOOL}:label"
FRAME = f"{TOOL}:frame"
CHECKSUM = f"{TOOL}:checksum"

SUFFIXES = (".xml",)
