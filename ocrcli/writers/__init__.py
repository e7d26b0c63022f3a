"""A finished document to files."""
