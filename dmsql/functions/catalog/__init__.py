"""Finding your way."""
