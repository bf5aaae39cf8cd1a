"""An app's past replies: which may be said again, and finding those that suit a review."""
