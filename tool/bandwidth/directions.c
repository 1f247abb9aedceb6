#include "bandwidth/directions.h"

const direction DIRECTIONS[DIRECTION_COUNT] = {
    {"host-to-device", FAR_HOST, .inward = true},
    {"device-to-host", FAR_HOST, .outward = true},
    {"host-bidirectional", FAR_HOST, .outward = true, .inward = true},
    {"device-to-device", FAR_PEER, .outward = true},
    {"device-from-device", FAR_PEER, .inward = true},
    {"device-bidirectional", FAR_PEER, .outward = true, .inward = true, .far_runs = true},
    {"host-to-all", FAR_HOST, .inward = true, .all_near = true},
    {"all-to-host", FAR_HOST, .outward = true, .all_near = true},
    {"one-to-all", FAR_OTHER_DEVICES, .outward = true},
    {"all-to-one", FAR_OTHER_DEVICES, .inward = true, .far_runs = true}};

static void join(const direction *direction, int near, int far, copies *copies)
{
    if (direction->outward)
        copies->legs[copies->leg_count++] = (leg){near, far, near};
    if (direction->inward)
        copies->legs[copies->leg_count++] = (leg){far, near, direction->far_runs ? far : near};
}

void direction_lay_legs(const direction *direction, int near, int peer, copies *copies)
{
    copies->leg_count = 0;
    for (int device = 0; device < weft_context_device_count(copies->session->context); device++) {
        if (direction->far == FAR_HOST && (direction->all_near || device == near))
            join(direction, device, THE_HOST, copies);
        else if (direction->far == FAR_PEER ? device == peer
                                            : direction->far == FAR_OTHER_DEVICES && device != near)
            join(direction, near, device, copies);
    }
}
