"""The history that models learn from, the models, and their calibration."""
