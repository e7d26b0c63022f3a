"""A reply to blocks. The module that a card names has `parse(reply, width, height)`."""
