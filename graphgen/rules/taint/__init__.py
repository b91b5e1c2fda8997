"""Traced value: how much of each transfer is the seeds' money, and where it ends."""
