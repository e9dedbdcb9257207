"""From a formula and a frame of raw columns to a numeric design."""
