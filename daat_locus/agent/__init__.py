"""Intent, planner, executor and judge. Their only I/O is through a Model."""
