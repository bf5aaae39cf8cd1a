"""Commands for one app: its voice, pins, topics, trust and store."""
