"""Topics: how fast they are learned and tagged, and how well surges are told from noise."""
