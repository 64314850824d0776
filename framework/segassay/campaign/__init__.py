"""Campaign files, their runs and their results."""
