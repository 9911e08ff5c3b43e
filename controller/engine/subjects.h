/*
 * Keeps a map of AnarchySubjects filled. Our role may only `get` them, so they are fetched one by
 * one, a few at a time, and again when they are expired. An expired one stays in the map until its
 * successor arrives. Everything here belongs to the loop's thread.
 */
#ifndef ENGINE_SUBJECTS_H
#define ENGINE_SUBJECTS_H

#include "kube/client.h"
#include "model/location.h"

struct subjects_options {
    struct kube_client *client;
    struct map *known; /* by object_key */
    /* A subject is in. It is `urgent` if a handle may be waiting for it. May be NULL. */
    void (*on_fetched)(void *context, bool urgent);
    void *context;
};

struct subjects;

NEVER_NULL struct subjects *subjects_new(const struct subjects_options *options);
void subjects_free(struct subjects *subjects); /* NULL is fine */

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
