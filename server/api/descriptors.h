/* The descriptors of our API and all that it imports, built in. A file is a FileDescriptorProto. */
#ifndef API_DESCRIPTORS_H
#define API_DESCRIPTORS_H

#include "base/slice.h"

#define DESCRIPTOR_FILES_MAX 16

struct descriptor_files {
    struct slice items[DESCRIPTOR_FILES_MAX];
    size_t count;
};

/* Each gives an empty slice if there is no such file. */
struct slice descriptors_by_name(struct slice name);
/* `symbol` is the full name of a service, a method, a message, a field or an enum. */
struct slice descriptors_by_symbol(struct slice symbol);

/* The file, and then each that it imports, however indirectly. */
struct descriptor_files descriptors_with_imports(struct slice file);

#endif
