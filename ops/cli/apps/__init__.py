"""Commands for one app: its answers, voice, topics, trust and store."""
