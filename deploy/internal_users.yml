# Replaces the image's demo users. The security plugin hashes the password as it reads the variable.
_meta:
  type: internalusers
  config_version: 2

threatsift:
  hash: "${envbc.THREATSIFT_OPENSEARCH_PASSWORD}"
  backend_roles: [admin]
