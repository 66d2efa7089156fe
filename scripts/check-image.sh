#!/usr/bin/env bash
# Builds the Dockerfile, and runs the quickstart against it, read-only and not as root.
# Uses Docker if an engine answers, and otherwise buildah, which needs root.
# Arguments go to the build: scripts/check-image.sh --build-arg BASE=my-python
set -euo pipefail
cd "$(dirname "$0")/.."

port=$(python3 -c "import socket; print(socket.create_server(('127.0.0.1', 0)).getsockname()[1])")
export COVEY_URL=http://127.0.0.1:$port COVEY_API_KEY=$(python3 -c "import secrets; print(secrets.token_hex())")

if docker info >/dev/null 2>&1; then
  docker build --tag covey-check "$@" .
  container=$(docker run --detach --rm --read-only --tmpfs /tmp --env COVEY_API_KEY \
    --publish "127.0.0.1:$port:8000" covey-check)
  trap 'docker stop "$container" >/dev/null' EXIT
else
  export BUILDAH_ISOLATION=chroot STORAGE_DRIVER=vfs
  buildah build --format docker --tag covey-check "$@" .
  container=$(buildah from --pull=never covey-check)
  image() { buildah inspect --type image --format "{{.OCIv1.Config.$1}}" covey-check | tr -d '[]'; }
  # buildah cannot run an image read-only, so mount it that way, out of others' sight.
  # The image's settings are split into words on purpose.
  # shellcheck disable=SC2046
  unshare --mount bash -ec '
    root=$1 user=$2; shift 2
    mount --bind "$root" "$root" && mount -o remount,bind,ro "$root"
    mount -t tmpfs -o "uid=${user%:*}" none "$root/data" && mount -t tmpfs none "$root/tmp"
    mount --rbind /dev "$root/dev" && mount --rbind /proc "$root/proc"
    exec chroot --userspec="$user" "$root" env --ignore-environment --chdir=/data "$@"
  ' - "$(buildah mount "$container")" "$(image User)" $(image Env) \
    COVEY_HOST=127.0.0.1 "COVEY_PORT=$port" "COVEY_API_KEY=$COVEY_API_KEY" $(image Cmd) &
  server=$!
  trap 'kill $server; wait $server; buildah rm "$container" >/dev/null' EXIT
fi

curl --silent --fail --retry 150 --retry-delay 2 --retry-all-errors "$COVEY_URL/readyz" >/dev/null
examples/quickstart.sh
