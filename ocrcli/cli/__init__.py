"""Flags, progress and exit codes. Nothing here imports torch before a page needs it."""
