"""Settings, and where the daemon keeps its files."""
