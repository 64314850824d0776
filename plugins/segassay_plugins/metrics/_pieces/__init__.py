"""Connected pieces of masks that are held as runs, for lesions, topology and stray pixels."""
