"""`make bench`: how fast drafting and training are on this machine's CPU."""
