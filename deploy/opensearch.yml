cluster.name: threatsift
discovery.type: single-node
network.host: 0.0.0.0

# The default percentages make indices read-only on a large disk with plenty of room left.
cluster.routing.allocation.disk.watermark.low: 4gb
cluster.routing.allocation.disk.watermark.high: 2gb
cluster.routing.allocation.disk.watermark.flood_stage: 1gb

plugins.security.allow_default_init_securityindex: true
plugins.security.nodes_dn: ["CN=opensearch"]
plugins.security.ssl.http.enabled: true
plugins.security.ssl.http.pemcert_filepath: tls/node/node.pem
plugins.security.ssl.http.pemkey_filepath: tls/node/node.key
plugins.security.ssl.http.pemtrustedcas_filepath: tls/authority/ca.pem
plugins.security.ssl.transport.pemcert_filepath: tls/node/node.pem
plugins.security.ssl.transport.pemkey_filepath: tls/node/node.key
plugins.security.ssl.transport.pemtrustedcas_filepath: tls/authority/ca.pem
