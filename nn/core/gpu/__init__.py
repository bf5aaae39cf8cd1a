"""Greedy decoding for a GPU: one step of a fixed shape, replayed as a CUDA graph.

A batch mixes apps. It is made of `block`s, each `BLOCK` `row`s of one app, which share that app's
description and output layer. Everything here also runs on a CPU, without the graph.
"""
