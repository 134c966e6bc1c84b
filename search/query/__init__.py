"""The query language: text to tree, tree to OpenSearch clauses."""
