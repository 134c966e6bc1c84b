"""The OpenSearch client, leases and the managed node."""
