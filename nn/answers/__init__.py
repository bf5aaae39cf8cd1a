"""Matching reviews to a team's answers, and finding the answers that it lacks."""
