"""One module for each part of the desk. Each authorises, changes the ledger, and redirects."""
