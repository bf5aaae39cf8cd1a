"""The capsule graph review generator (arXiv 2010.01480): given a user, an item and a rating, it
plans an aspect for each sentence and then writes the sentences. `generator` is the way in.

Shapes are written `[batch, step, hidden]`. `node` counts the whole graph and `near` the nodes
around one user and item; `capsule` counts graph capsules and `pose` is a capsule's size; `output`
counts the tokens that may be generated, and `extended` those plus the ones that can only be copied.

This file imports nothing, so that using `aspects` doesn't load torch.
"""
