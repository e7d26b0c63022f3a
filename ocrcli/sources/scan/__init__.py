"""What a scan's pixels show besides its words: their type, and its rules, shading, pictures and bullets."""
