"""What lets an app post by itself: its mode, the pause, audits and verdicts."""
