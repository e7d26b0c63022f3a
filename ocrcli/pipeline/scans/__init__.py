"""A scan's way to words with boxes and to regions, by the line reader. It all runs in the sandbox."""
