"""The text of a paragraph or a cell, with its styles and its mathematics, in each format."""
