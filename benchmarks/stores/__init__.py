"""Stand-ins for both stores, and the chaos run that posts through them."""
