"""Unequal odds, robust errors and random intercepts. Arrays in, arrays out."""
