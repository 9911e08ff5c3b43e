/* Runs a fuzz target once on each file named, in a build without libFuzzer. */
#include <sys/stat.h>

#include "fuzz.h"

static void replay(const char *path)
{
    fprintf(stderr, "%s\n", path);
    FILE *file = fopen(path, "rb");
    struct stat status;
    fuzz_require(file != NULL && fstat(fileno(file), &status) == 0);

    /* No byte to spare, so that a sanitizer sees a read past the end. */
    size_t size = (size_t)status.st_size;
    uint8_t *data = malloc(size > 0 ? size : 1);
    fuzz_require(data != NULL && fread(data, 1, size, file) == size);
    fclose(file);
    LLVMFuzzerTestOneInput(data, size);
    free(data);
}

int main(int argc, char **argv)
{
    fuzz_require(argc > 1);
    for (int i = 1; i < argc; i++) {
        replay(argv[i]);
    }
    return 0;
}
