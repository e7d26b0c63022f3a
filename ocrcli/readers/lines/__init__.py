"""The line reader: a detector finds each line of text in an image, and a recogniser reads it."""
