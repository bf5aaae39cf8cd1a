"""Writing, trying, importing and proposing answers, for the desk and the command line."""
