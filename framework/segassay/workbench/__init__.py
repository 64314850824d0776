"""The workbench: a local web application over the same pipeline as the command line."""
