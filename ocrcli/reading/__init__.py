"""One page on its way through a reader: turned, read, checked, and read again where the checks find fault."""
