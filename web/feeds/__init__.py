"""Following feeds, from the page and the API."""
