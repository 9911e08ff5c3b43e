#include "api/descriptors.h"

#include "ranking/wire.h"

static const unsigned char descriptor_set[] = {
#include "descriptors.inc"
};

/* Field numbers from google/protobuf/descriptor.proto. Every descriptor has its name first. */
enum {
    NAME = 1,
    FILE_PACKAGE = 2,
    FILE_DEPENDENCY = 3,
};

enum scope {
    SCOPE_FILE,
    SCOPE_MESSAGE,
    SCOPE_SERVICE,
    SCOPE_LEAF
};

/* Which fields of a descriptor hold further named ones. */
static const struct {
    enum scope parent;
    uint32_t number;
    enum scope child;
} members[] = {
    {SCOPE_FILE, 4, SCOPE_MESSAGE},    /* message_type */
    {SCOPE_FILE, 5, SCOPE_LEAF},       /* enum_type */
    {SCOPE_FILE, 6, SCOPE_SERVICE},    /* service */
    {SCOPE_MESSAGE, 2, SCOPE_LEAF},    /* field */
    {SCOPE_MESSAGE, 3, SCOPE_MESSAGE}, /* nested_type */
    {SCOPE_MESSAGE, 4, SCOPE_LEAF},    /* enum_type */
    {SCOPE_SERVICE, 2, SCOPE_LEAF},    /* method */
};

static struct slice all_files(void)
{
    return (struct slice){(const char *)descriptor_set, sizeof descriptor_set};
}

struct slice descriptors_by_name(struct slice name)
{
    struct slice files = all_files();
    for (struct wire_field file; wire_next(&files, &file);) {
        if (slice_equal(wire_find(file.bytes, NAME), name)) {
            return file.bytes;
        }
    }
    return (struct slice){0};
}

/* Whether `symbol` is `name`, or `name`, a dot and something that `descriptor` defines. */
static bool defines(struct slice descriptor, enum scope scope, struct slice name,
                    struct slice symbol)
{
    if (!slice_equal(slice_take(&symbol, name.len), name)) {
        return false;
    }
    if (!slice_skip(&symbol, ".")) {
        return symbol.len == 0 && scope != SCOPE_FILE;
    }
    for (struct wire_field field; wire_next(&descriptor, &field);) {
        for (size_t i = 0; i < ARRAY_LEN(members); i++) {
            if (members[i].parent == scope && members[i].number == field.number &&
                defines(field.bytes, members[i].child, wire_find(field.bytes, NAME), symbol)) {
                return true;
            }
        }
    }
    return false;
}

struct slice descriptors_by_symbol(struct slice symbol)
{
    struct slice files = all_files();
    for (struct wire_field file; wire_next(&files, &file);) {
        if (defines(file.bytes, SCOPE_FILE, wire_find(file.bytes, FILE_PACKAGE), symbol)) {
            return file.bytes;
        }
    }
    return (struct slice){0};
}

static void add_once(struct descriptor_files *files, struct slice file)
{
    for (size_t i = 0; i < files->count; i++) {
        if (files->items[i].data == file.data) {
            return;
        }
    }
    if (files->count < DESCRIPTOR_FILES_MAX) {
        files->items[files->count++] = file;
    }
}

struct descriptor_files descriptors_with_imports(struct slice file)
{
    struct descriptor_files files = {{file}, 1};
    for (size_t i = 0; i < files.count; i++) {
        struct slice rest = files.items[i];
        for (struct wire_field field; wire_next(&rest, &field);) {
            if (field.number == FILE_DEPENDENCY) {
                add_once(&files, descriptors_by_name(field.bytes));
            }
        }
    }
    return files;
}
