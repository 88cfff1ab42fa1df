#!/bin/sh
# Starts Redis with these arguments: as the primary if the Sentinels name it, and otherwise as a replica.
set -eu

primary() {
    while :; do
        for sentinel in $SENTINELS; do
            address=$(timeout 3 redis-cli -e -h "${sentinel%:*}" -p "${sentinel#*:}" \
                sentinel get-master-addr-by-name chronostream) || continue
            [ -n "$address" ] && echo $address && return
        done
        sleep 1
    done
}

address=$(primary)
# A primary that comes back without its data would empty the replicas. This lets one of them take over first.
if [ "$address" = "$OWN_HOST $OWN_PORT" ] && [ ! -d "${DATA:-/data}/appendonlydir" ]; then
    sleep "${TAKEOVER_S:-20}"
    address=$(primary)
fi
[ "$address" = "$OWN_HOST $OWN_PORT" ] || set -- "$@" --replicaof $address

# With min-replicas-to-write, a primary that is cut off from both replicas takes nothing that could be lost.
exec redis-server "$@" --port "$OWN_PORT" --replica-announce-ip "$OWN_HOST" --masterauth "$REDISCLI_AUTH" \
    --min-replicas-to-write 1 --repl-backlog-size 256mb --repl-diskless-sync-delay 0
