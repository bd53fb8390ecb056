"""Works out what the author meant. Each piece of evidence is a small function."""
