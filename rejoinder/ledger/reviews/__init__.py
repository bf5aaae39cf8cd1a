"""A review's own row: taking it in, drafting for it, reading it and erasing it."""
