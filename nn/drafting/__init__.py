"""Finding the candidates for a review, and choosing its draft among them."""
