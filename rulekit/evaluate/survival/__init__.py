"""How good predicted risks are, where people drop out and another event may come first."""
