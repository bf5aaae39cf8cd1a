"""Checks that hold a review or its draft for a person, each with a reason."""
