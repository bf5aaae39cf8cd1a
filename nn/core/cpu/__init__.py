"""Greedy decoding on a CPU, compiled by Numba."""
