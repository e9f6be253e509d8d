"""Confinement: the path guard and sandboxed child processes."""
