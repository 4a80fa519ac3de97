"""A view made for its audience to HTML, PDF and Excel. Decides nothing."""
