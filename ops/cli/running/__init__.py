"""Commands that run Rejoinder and look after it."""
