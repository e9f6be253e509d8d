"""A few tasks that show how well a model does on this machine."""
