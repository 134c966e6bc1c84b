#!/bin/sh
# Usage: make-certificates.sh FOLDER HOST
# Makes FOLDER/authority/ca.pem, and a key and certificate for HOST in FOLDER/node, unless they exist.
# The authority's key is thrown away, so nothing else can ever be signed with it.
set -eu
umask 077
mkdir -p "$1/node" "$1/authority"
cd "$1/node"
[ -s node.pem ] && [ -s ../authority/ca.pem ] && exit 0

cat > request.cnf <<END
[req]
distinguished_name = name
[name]
[authority]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign
subjectKeyIdentifier = hash
[node]
subjectAltName = DNS:$2
keyUsage = critical, digitalSignature, keyEncipherment
extendedKeyUsage = serverAuth, clientAuth
authorityKeyIdentifier = keyid
END
trap 'rm -f request.cnf ca.key node.csr' EXIT

openssl req -config request.cnf -x509 -extensions authority -newkey rsa:2048 -nodes -sha256 -days 3650 \
    -subj "/CN=threatsift authority" -keyout ca.key -out ../authority/ca.pem
openssl req -config request.cnf -new -newkey rsa:2048 -nodes -subj "/CN=$2" -keyout node.key -out node.csr
openssl x509 -req -in node.csr -extfile request.cnf -extensions node -sha256 -days 3650 -set_serial 1 \
    -CA ../authority/ca.pem -CAkey ca.key -out node.pem
