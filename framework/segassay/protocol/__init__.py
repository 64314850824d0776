"""What masks mean: the options, the rules that fill them in, and applying them to masks."""
