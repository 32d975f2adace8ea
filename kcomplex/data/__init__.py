"""The user's input as one typed value; file readers; seeded sources with known answers."""
