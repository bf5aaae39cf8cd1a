"""Reviews coming in."""
