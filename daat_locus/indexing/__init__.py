"""Keeps the index of files, notes and conversations up to date, and searches it."""
