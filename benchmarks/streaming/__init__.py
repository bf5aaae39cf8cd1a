"""`make chaos` and `make bench-stream`, and the cluster on loopback that both run."""
