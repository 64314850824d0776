"""Help for plugin authors: a package to start from, and a check of the contract."""
