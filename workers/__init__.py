"""The stages that move a review through the ledger, and the processes that run them."""
