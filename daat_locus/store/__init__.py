"""The event log and file checkpoints."""
