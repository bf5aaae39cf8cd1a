"""How well answers are matched, and the recipe for the weights that match them."""
