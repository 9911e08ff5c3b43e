/*
 * Keeps a map of AnarchySubjects filled. Our role may only `get` them, so they are fetched one by
 * one, a few at a time, and again when they are expired. An expired one stays in the map until its
 * successor arrives. Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_SUBJECTS_H
#define ENGINE_SUBJECTS_H

#include "engine/environment.h"
#include "model/location.h"

/* A subject is in. It is `urgent` if a handle may be waiting for it. */
typedef void subject_listener(void *context, bool urgent);

struct subjects;

/* `known` is the map, by object_key. `on_fetched` may be NULL. */
NEVER_NULL struct subjects *subjects_new(struct environment *env, struct map *known,
                                         subject_listener *on_fetched, void *context);
void subjects_free(struct subjects *subjects);

/* Fetches the handle's subjects. False while it cannot be placed without one that is absent. */
bool subjects_want(struct subjects *subjects, const struct handle *handle, enum subject_need need);
void subjects_expire(struct subjects *subjects, const struct handle *handle);
/* Also drops those that nobody has wanted since the last time. */
void subjects_expire_all(struct subjects *subjects);
/* How many are waiting or being fetched. */
size_t subjects_pending(const struct subjects *subjects);
/* Since when, by clock_now(), a handle has waited for the first read of a subject; or 0. */
nanos subjects_oldest_wait(const struct subjects *subjects);

#endif
