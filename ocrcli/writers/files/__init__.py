"""Where results go: their names and permissions, and which files may be replaced."""
