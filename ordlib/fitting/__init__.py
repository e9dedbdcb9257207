"""Private: sums over rows, and the methods that minimise them. Arrays in, arrays out."""
