"""What a model-written Python program runs in."""
