"""Reading whole folders."""
