#!/bin/sh
# The figures of docs/performance.md for the contraction across ranks. The launcher's flags are Open
# MPI's. `gpu` wants MPS to be running.
# Usage: ranks.sh BUILD-DIRECTORY cpu|gpu|plan
set -eu
build=$1
weft=$build/bin/weft

cpu() {
    for ranks in 4 16; do
        for block in 64 512; do
            mpiexec -n "$ranks" --use-hwthread-cpus --map-by core --bind-to hwthread \
                env LD_PRELOAD=libopenblas.so.0 OPENBLAS_NUM_THREADS=1 WEFT_BACKEND=cpu \
                "$build/bench/bin/contract-pdgemm" 4096 "$block" 11
        done
    done
}

gpu() {
    for type in f32 f64; do
        mpiexec -n 4 "$weft" contract --devices 0 --method blas,native --dtype "$type" \
            --extent i=8192,j=8192,k=8192 --block i=512,j=512,k=512
    done
}

plan() {
    for ranks in 8 16 32 64 128 256 512 1024 2048 4096; do
        echo "$ranks ranks:"
        "$weft" contract --backend cpu --plan-only --ranks "$ranks" --dtype f64 \
            --extent i=131072,j=131072,k=131072 --block i=512,j=512,k=512 | tail -n 4
    done
}

case $2 in
cpu) cpu ;;
gpu) gpu ;;
plan) plan ;;
*) echo "unknown part '$2'" >&2 && exit 2 ;;
esac
