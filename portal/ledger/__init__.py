"""What people decided: complaints, dispositions, published packs."""
