/* The file of --disruption-config. */
#include "fuzz.h"

#include "disruption/actions.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    unsigned filtered = 0;
    struct error error = {""};
    if (actions_read((struct slice){(const char *)data, size}, &filtered, &error)) {
        fuzz_require(filtered < ACTION_BIT(ACTION_COUNT));
    } else {
        fuzz_require(error.message[0] != '\0');
    }
    return 0;
}
