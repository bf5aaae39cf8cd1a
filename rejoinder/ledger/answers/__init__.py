"""Answers: storing them, keeping them at hand, and what they learn from people."""
