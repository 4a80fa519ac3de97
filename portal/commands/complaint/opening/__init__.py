"""How a new complaint is made: its evidence, lines and wording. `request.py` puts them together."""
