"""Pictures of an item, drawn from the very masks that were scored.

`scored` holds an image, a volume or a video as its protocol read it. `errors` says what is wrong with each pixel,
`costs` finds the slice that a metric suffered from most, and `drawing` makes the pictures.
"""
