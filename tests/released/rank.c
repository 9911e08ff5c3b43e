/* Ranks the clusters named on the command line, through the proxy at SCORING_PROXY_URL. */
#include <scoring.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct scoring_options options = {.size = sizeof options,
                                      .url = getenv("SCORING_PROXY_URL"),
                                      .api_key = getenv("SCORING_API_KEY")};
    struct scoring_error error = {.message = "out of memory"};
    struct scoring_candidate *candidates = calloc((size_t)argc, sizeof *candidates);
    struct scoring_client *client = candidates ? scoring_client_new(&options, &error) : NULL;
    if (client == NULL) {
        fprintf(stderr, "%s\n", error.message);
        free(candidates);
        return 1;
    }
    for (int i = 1; i < argc; i++) {
        candidates[i - 1].name = argv[i];
    }
    struct scoring_call *call = scoring_evaluate(client, candidates, (size_t)argc - 1, 5000);
    const struct scoring_result *result = scoring_wait(call);
    bool failed = result->error.code != SCORING_OK;
    if (failed) {
        fprintf(stderr, "%s: %s\n", scoring_code_name(result->error.code), result->error.message);
    }
    for (size_t i = 0; !failed && i < result->ranking->ranked_count; i++) {
        const struct scoring_row *row = result->ranking->ranked[i];
        printf("%s %.2f\n", row->name, row->score);
    }
    scoring_call_free(call);
    scoring_client_free(client);
    free(candidates);
    return failed;
}
