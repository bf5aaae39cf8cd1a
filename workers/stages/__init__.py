"""The stages that move a review through the ledger."""
