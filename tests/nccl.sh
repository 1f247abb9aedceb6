#!/usr/bin/env bash
# nccl.sh COMMAND... runs one rank of a test on NCCL. Ranks may share a GPU only if each claims a host
# of its own, and NCCL then joins them by sockets, which stay on the loopback interface.
set -euo pipefail
export NCCL_HOSTID=weft-test-$$ NCCL_SOCKET_IFNAME=lo NCCL_IB_DISABLE=1 NCCL_RAS_ENABLE=0
if [[ -z ${WEFT_NCCL_LIBRARY:-} && $(PATH=$PATH:/sbin ldconfig -p) != *lib[nr]ccl.so* ]]; then
    echo "skipped: there is no NCCL or RCCL, and WEFT_NCCL_LIBRARY is not set"
    exit 77
fi
exec "$@"
