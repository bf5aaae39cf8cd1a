"""From reviews and apps to tokens, a graph and batches."""
