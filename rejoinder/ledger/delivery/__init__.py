"""Replies and escalations on their way out, and the stores' connections and quotas."""
