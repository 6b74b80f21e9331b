#!/bin/sh
# Usage: make-secrets.sh FOLDER [HOST...]
# Makes whichever of a deployment's secrets are missing, and leaves the others as they are.
# The server's certificate is for localhost and each HOST, which is a name or an IPv4 address.
set -eu
folder=${1:?usage: make-secrets.sh FOLDER [HOST...]}
shift

# Each kind has a folder, or in Compose a volume, that only those who need it can enter.
for kind in client grafana redis tls tokens; do
  [ -d "$folder/$kind" ] || install -d -m 700 "$folder/$kind"
done
cd "$folder"
umask 022

for secret in client/token grafana/password redis/password; do
  [ -s "$secret" ] || openssl rand -hex -out "$secret" 32
done
[ -e tokens/tokens ] || echo "admin $(cat client/token)" >tokens/tokens

# certify FILE NAME [OPTION...]
certify() {
  file=$1 name=$2
  shift 2
  [ -s "$file.crt" ] && return
  said=$(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -config /dev/null \
    -subj "/CN=$name" -keyout "$file.key" -out "$file.crt" "$@" 2>&1) || { echo "$said" >&2; exit 1; }
  chmod 644 "$file.key"
}
leaf="-days 825 -CA client/ca.crt -CAkey client/ca.key -addext basicConstraints=critical,CA:FALSE"

names=DNS:localhost,IP:127.0.0.1
for host; do
  case $host in
    *[!0-9.]*) names=$names,DNS:$host ;;
    *) names=$names,IP:$host ;;
  esac
done

certify client/ca "seewhy authority" -days 3650 \
  -addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign
certify tls/tls seewhy $leaf -addext extendedKeyUsage=serverAuth -addext "subjectAltName=$names"
certify client/client admin $leaf -addext extendedKeyUsage=clientAuth
[ -e tls/ca.crt ] || cp client/ca.crt tls/ca.crt
chmod 600 client/*
