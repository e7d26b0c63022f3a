"""Guesses at the next tokens, which the engine checks in the same pass that decodes."""
