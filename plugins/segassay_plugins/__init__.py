"""The built-in plugins. Each public module of the packages below arrives through the `segassay` entry points."""
