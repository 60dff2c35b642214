"""Cut points, bitsets and the compiled tree growers."""
