"""The pages for one app: its voice, pins, saved replies, topics and trust."""
