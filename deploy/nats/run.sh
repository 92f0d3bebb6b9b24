#!/bin/sh
# Usage: run.sh STORE_DIR HEALTH_URL PROGRAM [ARGUMENT]...
#
# Becomes nats-server, and ends it if it stays unhealthy though its disk has room, for Docker to start
# it again. After a write has failed on a full disk, newer servers take no other until they restart.
store=$1 health=$2
shift 2

RESERVE_KIB=2048
STRIKES=3

running() { kill -0 $$ 2>/dev/null; }
healthy() { timeout 5 wget -q -Y off -O /dev/null "$health" 2>/dev/null; }
has_room() {
  set -- $(df -Pk "$store" | tail -n 1)
  [ "$4" -ge $RESERVE_KIB ]
}

(
  # A long log takes a while to recover.
  while running && ! healthy; do sleep 1; done
  strikes=0
  while [ $strikes -lt $STRIKES ]; do
    sleep 2
    running || exit
    if healthy || ! has_room; then strikes=0; else strikes=$((strikes + 1)); fi
  done
  echo "nats-server is unhealthy though its disk has room; stopping it for a restart" >&2
  kill -INT $$
  for _ in 1 2 3 4 5 6 7 8 9 10; do
    sleep 1
    running || exit
  done
  kill -KILL $$
) &

exec "$@"
