/* The secrets and certificates for one Prometheus server, as its files hold them now. */
#ifndef FIGURES_CREDENTIALS_H
#define FIGURES_CREDENTIALS_H

#include "capacity/prometheus_access.h"

/* It owns all that it points to, so another thread may read the files. */
struct prometheus_credentials {
    char *paths[ACCESS_FILE_COUNT]; /* or NULL */
    char *username;
    struct buf texts[ACCESS_FILE_COUNT];
    char *authorization; /* the whole header; or NULL */
};

/* Relative paths start from the capacity file's folder. Nothing is read yet. */
struct prometheus_credentials prometheus_credentials_new(const struct prometheus_access *access,
                                                         const char *capacity_path);
/* An error names the field, and quotes no secret. */
MUST_CHECK bool prometheus_credentials_read(struct prometheus_credentials *credentials,
                                            struct error *error);
/* Wipes what was read. */
void prometheus_credentials_forget(struct prometheus_credentials *credentials);
void prometheus_credentials_free(struct prometheus_credentials *credentials);

/* Whether `text` has a secret in it, or a header or parameter that is long enough to be one. */
bool prometheus_credentials_quoted(const struct prometheus_credentials *credentials,
                                   const struct prometheus_access *access, struct slice text);

#endif
