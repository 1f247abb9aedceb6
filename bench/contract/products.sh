#!/bin/sh
# The square products of docs/performance.md, each beside one vendor GEMM in the same run.
# Usage: products.sh WEFT
set -eu
weft=$1

show() {
    echo "weft contract $*"
    "$weft" contract "$@"
}

show --backend cuda --devices 0
for data in positive normal; do
    show --backend cuda --devices 0 --method blas,split --data "$data"
done
show --backend cuda --devices 0 --method blas,split --dtype c64
show --backend cuda --devices 0 --method blas,native --dtype f64
for type in f32 f64; do
    show --backend cuda --devices 0,0,0,0 --method blas,native --dtype "$type" --copies always
    show --backend cuda --devices 0 --method blas,native --dtype "$type" --block i=256,j=256,k=256
    show --backend cuda --devices 0,0,0,0 --method blas,native --dtype "$type" --copies always \
        --block i=256,j=256,k=256
done
show --backend cpu --method blas,native --repeats 21 --extent i=2048,j=2048,k=2048
show --backend cpu --method blas,native --repeats 21 --extent i=2048,j=2048,k=2048 \
    --spread i=2,j=2,k=2
