"""Pages and routes for posts, their sources and service checks."""
