"""Social posts: folding, relevance and the indicators they carry."""
