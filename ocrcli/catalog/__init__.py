"""Which models exist, and how to find or download their files."""
