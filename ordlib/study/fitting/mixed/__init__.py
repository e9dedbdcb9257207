"""Random intercepts: their posterior, the evidence, and its maximum."""
