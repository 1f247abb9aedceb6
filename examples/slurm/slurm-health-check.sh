#!/bin/sh
# Drains this node if weft finds it wrong, or slower than the accepted results.
accepted=${1:-/etc/weft/accepted.json}
node=${SLURMD_NODENAME:-$(hostname -s)}
results=weft-$node.json

# The comparison judges whatever the check writes, and fails if it writes nothing.
rm -f "$results"
weft check --format json --output "$results"
weft compare "$accepted" "$results" --tolerance 20% --require-all && exit 0

weft report "$results" --output "weft-$node.html"
scontrol update NodeName="$node" State=DRAIN Reason="weft: see $PWD/weft-$node.html"
exit 1
