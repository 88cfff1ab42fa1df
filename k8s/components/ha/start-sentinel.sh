#!/bin/sh
# Sentinel keeps what it has learnt in its own file of settings, so that is written only once.
set -eu
file="${DATA:-/data}/sentinel.conf"

[ -s "$file" ] || cat > "$file" <<END
sentinel resolve-hostnames yes
sentinel announce-hostnames yes
sentinel announce-ip $OWN_HOST
sentinel monitor chronostream $FIRST_PRIMARY 2
sentinel down-after-milliseconds chronostream 5000
sentinel failover-timeout chronostream 30000
END

# The password may have changed since the last start.
sed -i -E '/^(requirepass|user|sentinel (auth-pass|sentinel-pass)) /d' "$file"
cat >> "$file" <<END
requirepass $REDISCLI_AUTH
sentinel sentinel-pass $REDISCLI_AUTH
sentinel auth-pass chronostream $REDISCLI_AUTH
END
exec redis-server "$file" --sentinel --port "$OWN_PORT" --dir "${DATA:-/data}" "$@"
