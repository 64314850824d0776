"""Leaderboards: ranking teams over several metrics and classes, from a run or from anyone's table."""
