"""The shortest description that we can find, and where its bits go."""
