/* Reads a dump: `kubectl get resourcepools,resourcehandles,anarchysubjects -A`, as JSON or YAML. */
#ifndef REPORT_DUMP_H
#define REPORT_DUMP_H

#include "policy/fleet.h"

#define DUMP_FILE_MAX (512 * MIB)

/*
 * Adds the pools, handles, subjects and providers of a list, or of several YAML documents or JSON
 * values, to the empty `fleet`. All but subjects must be in `namespace`, unless that is NULL. The
 * caller frees the fleet either way.
 */
MUST_CHECK bool dump_parse(struct slice text, const char *namespace, struct fleet *fleet,
                           struct error *error);
/* "-" is stdin. An error names the file. */
MUST_CHECK bool dump_read(const char *path, const char *namespace, struct fleet *fleet,
                          struct error *error);

#endif
