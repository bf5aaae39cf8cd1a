"""The pages for signing in, accounts and erasure."""
