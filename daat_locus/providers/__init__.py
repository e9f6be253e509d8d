"""Local and remote models behind the Model interface."""
