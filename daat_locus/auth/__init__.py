"""Tokens and browser cookies."""
