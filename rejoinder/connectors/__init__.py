"""Everything outside the ledger that Rejoinder reads from or sends to."""
