"""Routes and pages that serve every kind of record."""
