"""The pages for one app: its voice, topics and trust."""
