#include <stdlib.h>

#include "base/program.h"
#include "proxy.h"
#include "settings.h"

int main(int argc, char **argv)
{
    struct settings settings = {0};
    program_start(&proxy_program, argc, argv, &settings);

    struct error error;
    int status = settings_check(&settings, &error) ? proxy_run(&settings, &error) : EXIT_USAGE;
    if (status == EXIT_USAGE) {
        return program_usage_error(&proxy_program, "%s", error.message);
    }
    if (status != EXIT_SUCCESS) {
        return program_failure(&proxy_program, "%s", error.message);
    }
    return program_finish(&proxy_program, EXIT_SUCCESS);
}
