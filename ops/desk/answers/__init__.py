"""The pages for answers: the list, the editor, and the starters."""
