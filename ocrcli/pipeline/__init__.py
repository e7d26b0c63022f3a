"""One page's way from its picture to checked blocks, and the joining of pages into a document."""
