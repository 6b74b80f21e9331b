#!/bin/sh
# Fills in nginx.conf from the environment, and becomes nginx.
#   LISTEN          the address of ports 8443 (callers), 8001 (to Triton) and 8081 (probes)
#   DOMAIN          what follows a service's name, such as .seewhy.svc.cluster.local
#   VERIFY_CLIENTS  on for mutual TLS
#   RESOLVER        the DNS server, if it is not the system's first
set -eu
first='$1 == "nameserver" { print ($2 ~ /:/ ? "[" $2 "]" : $2); exit }'
# Without mutual TLS no authority is consulted, but nginx must be given a file that exists.
[ "${VERIFY_CLIENTS:=off}" = off ] && client_ca=tls.crt || client_ca=ca.crt
sed -e "s|@LISTEN@|${LISTEN:-127.0.0.1}|" \
  -e "s|@DOMAIN@|${DOMAIN:-}|" \
  -e "s|@VERIFY_CLIENTS@|$VERIFY_CLIENTS|" \
  -e "s|@CLIENT_CA@|$client_ca|" \
  -e "s|@RESOLVER@|${RESOLVER:-$(awk "$first" /etc/resolv.conf)}|" \
  "$(dirname "$0")/nginx.conf" >/tmp/nginx.conf
exec nginx -e stderr -c /tmp/nginx.conf
