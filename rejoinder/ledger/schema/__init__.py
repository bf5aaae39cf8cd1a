"""The tables, the words stored in them, and the migrations."""
