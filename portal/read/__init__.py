"""Files to readings with their place."""
