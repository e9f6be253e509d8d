"""A self-hosted agent daemon for small local models."""
