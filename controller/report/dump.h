/* Reads a dump: `kubectl get resourcepools,resourcehandles,anarchysubjects -A`, as JSON or YAML. */
#ifndef REPORT_DUMP_H
#define REPORT_DUMP_H

#include "policy/inventory.h"

#define DUMP_FILE_MAX (512 * MIB)

/*
 * Adds the pools, handles, subjects and providers of a list, or of several YAML documents or JSON
 * values, to the empty `inventory`. All but subjects must be in `namespace`, unless that is NULL.
 * The caller frees the inventory either way.
 */
MUST_CHECK bool dump_parse(struct slice text, const char *namespace, struct inventory *inventory,
                           struct error *error);
/* "-" is stdin. An error names the file. */
MUST_CHECK bool dump_read(const char *path, const char *namespace, struct inventory *inventory,
                          struct error *error);

#endif
