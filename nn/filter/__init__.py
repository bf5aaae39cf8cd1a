"""The SVM that gives each candidate a confidence, and what it learns from."""
