"""Reminders, scheduled tasks and watched pages, and the times that they fire at."""
