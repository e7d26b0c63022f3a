"""The parts of host.py: its inputs, the stand-in for a GPU, and one measured run."""
