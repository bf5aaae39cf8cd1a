"""Each app's topics, its reviews' tags, and surges."""
