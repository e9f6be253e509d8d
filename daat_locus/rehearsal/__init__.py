"""Changes to files are made in a draft first, and applied only once they are agreed."""
