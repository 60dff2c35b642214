"""Settings, and one function per command that returns a frozen result."""
