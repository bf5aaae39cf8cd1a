"""Making up the reviews that an app gets: what the generator may read, and how it is asked."""
