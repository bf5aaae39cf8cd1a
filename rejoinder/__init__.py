"""The ground floor: records, settings, logs, text, the ledger and clients."""
