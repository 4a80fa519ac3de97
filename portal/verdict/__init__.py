"""Units and findings to each lot's verdict."""
