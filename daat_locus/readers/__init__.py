"""One module for each format: bytes in, text or tables out."""
