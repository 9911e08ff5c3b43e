/* The secrets and certificates for one Prometheus server, as its files hold them now. */
#ifndef FIGURES_CREDENTIALS_H
#define FIGURES_CREDENTIALS_H

#include "capacity/prometheus_access.h"

/* It owns all that it points to, so another thread may read the files. */
struct credentials {
    char *paths[ACCESS_FILE_COUNT]; /* or NULL */
    char *username;
    struct buf texts[ACCESS_FILE_COUNT];
    char *authorization; /* the whole header; or NULL */
};

/* Relative paths start from the capacity file's folder. Nothing is read yet. */
struct credentials credentials_new(const struct prometheus_access *access,
                                   const char *capacity_path);
/* An error names the field, and quotes no secret. */
MUST_CHECK bool credentials_read(struct credentials *credentials, struct error *error);
/* Wipes what was read. */
void credentials_forget(struct credentials *credentials);
void credentials_free(struct credentials *credentials);

/* Whether `text` has a secret in it, or a header or parameter that is long enough to be one. */
bool credentials_are_quoted(const struct credentials *credentials,
                            const struct prometheus_access *access, struct slice text);

#endif
