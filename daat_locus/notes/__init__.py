"""The person's notes."""
