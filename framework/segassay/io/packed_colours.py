"""Colours as single numbers: red + 256 green + 65536 blue. The labels of a colour-coded mask are such numbers."""

GREY_TO_COLOUR = 0x010101
"""A grey level times this is its packed colour."""
VOC_VOID_COLOUR = 0xC0E0E0
"""The cream colour (224, 224, 192), in which Pascal VOC and its many followers draw the void label 255."""


def colour_name(packed: int) -> str:
    """Return a packed colour as text: 255 gives "#ff0000"."""
    return f"#{packed & 255:02x}{packed >> 8 & 255:02x}{packed >> 16:02x}"


def packed_colour(name: str) -> int:
    """Return the number of a colour: "#ff0000" gives 255."""
    return int.from_bytes(bytes.fromhex(name.removeprefix("#")), "little")
