/* A cluster to rank. */
#ifndef RANKING_CANDIDATE_H
#define RANKING_CANDIDATE_H

#define CANDIDATES_MAX 1000
#define CANDIDATE_NAME_MAX 253

/* The handle fields are NULL when absent. The answer echoes them. */
struct candidate {
    const char *name;
    const char *handle_name;
    const char *handle_namespace;
};

#endif
