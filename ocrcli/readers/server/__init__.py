"""Reads through OpenAI-compatible servers. Nothing here imports torch."""
