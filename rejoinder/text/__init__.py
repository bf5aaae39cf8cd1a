"""Text that can be posted: reversible tokens, slots, names and languages."""
