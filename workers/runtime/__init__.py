"""The processes that run the stages."""
