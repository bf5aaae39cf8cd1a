"""Commands that train, switch and try out models."""
