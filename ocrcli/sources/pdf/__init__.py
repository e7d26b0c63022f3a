"""A PDF's pages as pictures, and its text layer as words with boxes."""
