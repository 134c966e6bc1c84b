"""The OpenSearch node that threatsift runs itself when no cluster is configured."""
