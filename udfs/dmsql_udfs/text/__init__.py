"""Text analysis, indexing and retrieval."""
