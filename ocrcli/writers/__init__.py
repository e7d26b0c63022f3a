"""Writes a finished document. formats.py lists the output formats, and output/ decides where files go."""
