"""Scripts that run in the sandboxed child, because they run model-written text or parse complex files."""
