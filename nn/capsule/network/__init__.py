"""The generator's layers."""
