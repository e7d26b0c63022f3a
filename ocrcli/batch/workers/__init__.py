"""Reading pages on several devices, and on several machines."""
