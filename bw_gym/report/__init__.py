"""Static pages about a log, which open from disk."""
