"""Training CoRe. `fit` is the way in."""
