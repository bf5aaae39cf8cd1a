"""The GPU's tests and figures, in one command."""
