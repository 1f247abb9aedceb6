#!/usr/bin/env bash
# bench/fleet.sh: the time and memory that `weft fleet` takes on made-up results, for
# docs/performance.md. Needs GNU time.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# judge NODES GPUS. The command's status is 1 when it names a node.
judge() {
    local results=$work/$1-$2
    python3 -B tests/results/fleets.py "$results" "$1" "$2"
    command time -qf "$1 nodes of $2 GPUs: %e s, %M KiB" \
        build/bin/weft fleet "$results" --output "$results.html" || (($? == 1))
    du -sb "$results" "$results.html"
}

judge 200 1
judge 200 8
judge 2000 1
