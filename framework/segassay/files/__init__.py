"""Finding, pairing, reading and writing files, through the codec plugins."""
