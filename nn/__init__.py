"""From reviews to decisions. Takes plain records; knows no database, broker or web library."""
