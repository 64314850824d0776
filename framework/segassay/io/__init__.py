"""Finding, pairing, reading and writing files, through the codec plugins."""

import os

Location = str | os.PathLike[str]
