"""Each file is one step of the schema, named NUMBER_subject.py. A released one never changes."""
