"""A PDF or an image file to page pictures."""
