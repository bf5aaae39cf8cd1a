"""Trains the review generator and its rivals on the personalised review sets, and scores them."""
