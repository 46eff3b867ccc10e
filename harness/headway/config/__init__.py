"""The sweep and site files that users write."""
