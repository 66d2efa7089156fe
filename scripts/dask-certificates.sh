#!/usr/bin/env bash
# Writes ca.pem, cert.pem and key.pem into FOLDER, for mutual TLS within one Dask cluster.
# The authority's key is thrown away, so no other certificate can ever be admitted.
set -euo pipefail
umask 077
mkdir -p "${1:?Usage: dask-certificates.sh FOLDER}"
cd "$1"
for file in ca.pem cert.pem key.pem; do
  [ ! -e $file ] || { echo "$1/$file exists already." >&2; exit 1; }
done
trap 'rm -f ca.key' EXIT

key=(-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes)
openssl req -x509 "${key[@]}" -days 825 -subj /CN=covey-dask-ca -keyout ca.key -out ca.pem \
  -addext keyUsage=critical,keyCertSign
openssl req -new "${key[@]}" -subj /CN=covey-dask -keyout key.pem |
  openssl x509 -req -days 825 -CA ca.pem -CAkey ca.key -set_serial 2 -out cert.pem \
    -extfile <(printf '%s\n' authorityKeyIdentifier=keyid extendedKeyUsage=clientAuth,serverAuth)
