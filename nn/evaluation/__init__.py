"""Scoring drafts against what a team really wrote."""
