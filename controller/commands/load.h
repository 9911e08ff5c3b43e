/*
 * Reads pools, handles and subjects once, from the API server or a dump, for the commands that do
 * not watch. Malformed objects are logged and set aside.
 */
#ifndef COMMANDS_LOAD_H
#define COMMANDS_LOAD_H

#include "commands/context.h"
#include "policy/inventory.h"

/* Pools, handles and the subjects that they need: from --from, or else from the API server. */
MUST_CHECK bool load_inventory(struct context *context, struct inventory *inventory,
                               struct error *error);
/* All the objects of one kind, from the API server. */
MUST_CHECK bool load_kind(struct context *context, enum object_kind kind,
                          struct inventory *inventory, struct error *error);
/* Fetches the subjects of each handle that has a need for them. */
void load_subjects(struct context *context, struct inventory *inventory,
                   enum subject_need (*need_of)(const struct handle *, const struct pool *));
/* Logs its rejects, from position `first` on. */
void load_log_rejects(const struct inventory *inventory, size_t first);

#endif
