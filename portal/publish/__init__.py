"""The site, complaints, supplier packs and the review."""
