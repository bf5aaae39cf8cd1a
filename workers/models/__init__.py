"""Training, refitting, publishing and loading models."""
