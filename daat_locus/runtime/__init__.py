"""The turn driver, the gate and slash commands."""
