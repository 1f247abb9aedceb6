#!/usr/bin/env bash
# cluster.sh MPIEXEC COMMAND...: runs four ranks on two nodes. Each node has its own network
# namespace, host name and /dev/shm, and MPI joins them by TCP. Nothing is visible outside.
# The launcher calls this script in ssh's place, as: cluster.sh [OPTIONS] NODE COMMAND...
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin
script=$(realpath "$0")
nodes=(weft-node-1 weft-node-2)
network=192.0.2 # set aside for documentation, so it is nobody's

skip() {
    echo "skipped: $*"
    exit 77
}

isolate() {
    local unshare=(unshare --net --mount --uts) refusal
    [[ $(id -u) == 0 ]] || unshare+=(--user --map-root-user)
    command -v ip >/dev/null || skip "there is no ip command (Debian's iproute2)"
    refusal=$("${unshare[@]}" sh -c 'mount -t tmpfs tmpfs /run && ip netns add trial &&
        ip link add one type veth peer name other && ip link add switch type bridge' 2>&1) ||
        skip "network namespaces are not allowed here: $refusal"
    WEFT_CLUSTER_STAGE=launch exec "${unshare[@]}" "$script" "$@"
}

build_network() {
    mount -t tmpfs tmpfs /run
    hostname weft-login
    ip link set lo up
    ip link add switch type bridge
    ip address add "$network.254/24" dev switch
    ip link set switch up
    printf '127.0.0.1 localhost\n%s weft-login\n' "$network.254" >/run/hosts
    local number=0 node
    for node in "${nodes[@]}"; do
        number=$((number + 1))
        ip netns add "$node"
        ip link add "port$number" master switch up type veth peer name eth0 netns "$node"
        ip -n "$node" address add "$network.$number/24" dev eth0
        ip -n "$node" link set eth0 up
        ip -n "$node" link set lo up
        echo "$network.$number $node" >>/run/hosts
    done
    mount --bind /run/hosts /etc/hosts
}

launch() {
    local mpiexec=$1 hosts=${nodes[0]}:2,${nodes[1]}:2
    shift
    build_network
    export WEFT_CLUSTER_STAGE=node
    if [[ $("$mpiexec" --version) == *HYDRA* ]]; then
        UCX_TLS=tcp,self FI_PROVIDER=tcp \
            exec "$mpiexec" -launcher ssh -launcher-exec "$script" -hosts "$hosts" -n 4 "$@"
    fi
    OMPI_MCA_plm_rsh_agent=$script PRTE_MCA_plm_ssh_agent=$script OMPI_MCA_pml=ob1 \
        OMPI_MCA_btl=self,tcp OMPI_MCA_rtc=^hwloc exec "$mpiexec" --host "$hosts" -n 4 "$@"
}

run_on_node() {
    while [[ $1 == -* ]]; do shift; done
    exec ip netns exec "$1" unshare --uts --ipc \
        sh -c "hostname $1 && mount -t tmpfs tmpfs /dev/shm && ${*:2}"
}

case ${WEFT_CLUSTER_STAGE:-} in
launch) launch "$@" ;;
node) run_on_node "$@" ;;
*) isolate "$@" ;;
esac
