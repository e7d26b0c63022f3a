"""Turns a PDF or an image file into page pictures, their ink, and the words of a text layer."""
