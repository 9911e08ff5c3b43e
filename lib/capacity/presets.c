#include "capacity/presets.h"

static const unsigned char acm[] = {
#include "acm.inc"
};
static const unsigned char kube_prometheus[] = {
#include "kube-prometheus.inc"
};
static const unsigned char openshift[] = {
#include "openshift.inc"
};

const struct preset presets[PRESET_COUNT] = {
    {"kube-prometheus", {(const char *)kube_prometheus, sizeof kube_prometheus}},
    {"openshift", {(const char *)openshift, sizeof openshift}},
    {"acm", {(const char *)acm, sizeof acm}},
};

bool preset_find(const char *name, struct slice *text, struct error *error)
{
    for (size_t i = 0; i < ARRAY_LEN(presets); i++) {
        if (strcmp(presets[i].name, name) == 0) {
            *text = presets[i].text;
            return true;
        }
    }
    return FAIL(error, "\"%.60s\" is not a preset; use acm, kube-prometheus or openshift", name);
}
