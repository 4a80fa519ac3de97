"""Lists, stamps, caches and writes files."""
