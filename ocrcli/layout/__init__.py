"""Finds a page's regions in reading order, and their paragraphs, lists, headings and tables."""
