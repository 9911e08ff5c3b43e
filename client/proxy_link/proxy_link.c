#include "proxy_link/proxy_link.h"

#include <strings.h>

#include "base/mem.h"
#include "base/secret.h"
#include "io/loop.h"
#include "io/watched_file.h"

#define PEM_MAX (4 * MIB)
#define FIELD(name) offsetof(struct proxy_link_settings, name)

const struct option proxy_link_options[] = {
    {.flag = "proxy",
     .variable = "SCORING_PROXY_URL",
     .offset = FIELD(url),
     .fallback = "http://127.0.0.1:8080",
     .value_name = "URL",
     .help = "The proxy's --listen address, after http:// or https://."},
    {.flag = "api-key-file",
     .offset = FIELD(api_key_file),
     .value_name = "FILE",
     .help = "A file that holds our key, and nothing else."},
    {.variable = "SCORING_API_KEY",
     .offset = FIELD(api_key),
     .help = "Our key, when there is no --api-key-file."},
    {.flag = "proxy-ca",
     .offset = FIELD(ca_file),
     .value_name = "FILE",
     .help = "The authorities, in PEM, that may sign the proxy's certificate, in place of the "
             "system's."},
    {.flag = "tls-cert",
     .offset = FIELD(certificate_file),
     .value_name = "FILE",
     .help = "Our certificate and its chain, in PEM, for a proxy that asks for one."},
    {.flag = "tls-key",
     .offset = FIELD(private_key_file),
     .value_name = "FILE",
     .help = "The private key of --tls-cert, in PEM and not encrypted."},
    {0},
};

struct proxy_link {
    const struct proxy_link_settings *settings;
    struct scoring_client *client;
    uv_poll_t poll;
    struct watched_file *key_file;
    struct watched_file *tls_files;
};

static bool load_key(void *context, const struct slice *texts, struct error *error)
{
    struct proxy_link *link = context;
    char *key = secret_parse(texts[0], error);
    struct scoring_error failure;
    bool loaded = key != NULL && (scoring_client_set_key(link->client, key, &failure) ||
                                  FAIL(error, "%s", failure.message));
    secret_free(key);
    return loaded;
}

/* `texts` has one entry for each of the three files that is set. */
static bool load_tls(void *context, const struct slice *texts, struct error *error)
{
    struct proxy_link *link = context;
    const struct proxy_link_settings *settings = link->settings;
    const char *ca = settings->ca_file != NULL ? (texts++)->data : NULL;
    bool has_pair = settings->certificate_file != NULL;
    struct scoring_error failure;
    return scoring_client_set_tls(link->client, ca, has_pair ? texts[0].data : NULL,
                                  has_pair ? texts[1].data : NULL, &failure) ||
           FAIL(error, "%s", failure.message);
}

static bool set_up_key(struct proxy_link *link, struct error *error)
{
    const struct proxy_link_settings *settings = link->settings;
    if (settings->api_key_file != NULL) {
        const struct watched_file_options file = {.paths = {settings->api_key_file},
                                                  .limit = SECRET_MAX,
                                                  .load = load_key,
                                                  .context = link};
        link->key_file = watched_file_new(link->poll.loop, &file, error);
        return link->key_file != NULL || FAIL_WRAP(error, "--api-key-file");
    }
    struct slice key = slice_of(settings->api_key);
    return key.len == 0 || load_key(link, &key, error) || FAIL_WRAP(error, "SCORING_API_KEY");
}

static bool set_up_tls(struct proxy_link *link, struct error *error)
{
    const struct proxy_link_settings *settings = link->settings;
    if ((settings->certificate_file == NULL) != (settings->private_key_file == NULL)) {
        return FAIL(error, "--tls-cert and --tls-key go together");
    }
    struct watched_file_options files = {.limit = PEM_MAX, .load = load_tls, .context = link};
    size_t count = 0;
    if (settings->ca_file != NULL) {
        files.paths[count++] = settings->ca_file;
    }
    if (settings->certificate_file != NULL) {
        files.paths[count++] = settings->certificate_file;
        files.paths[count++] = settings->private_key_file;
    }
    static const char *const flags[] = {"", "--proxy-ca", "--tls-cert or --tls-key",
                                        "--proxy-ca, --tls-cert or --tls-key"};
    link->tls_files = count > 0 ? watched_file_new(link->poll.loop, &files, error) : NULL;
    return count == 0 || link->tls_files != NULL || FAIL_WRAP(error, "%s", flags[count]);
}

static void on_ready(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    scoring_client_process(CONTAINER_OF(poll, struct proxy_link, poll)->client);
}

struct proxy_link *proxy_link_new(const struct proxy_link_settings *settings, uv_loop_t *loop,
                                  struct error *error)
{
    const struct scoring_options options = {.size = sizeof options, .url = settings->url};
    struct scoring_error failure;
    struct scoring_client *client = scoring_client_new(&options, &failure);
    if (client == NULL) {
        error_set(error, "--proxy: %s", failure.message);
        return NULL;
    }
    struct proxy_link *link = mem_alloc(sizeof *link);
    link->settings = settings;
    link->client = client;
    int status = uv_poll_init(loop, &link->poll, scoring_client_fd(client));
    if (status != 0) {
        error_set(error, "cannot poll the proxy's client: %s", uv_strerror(status));
        scoring_client_free(client);
        free(link);
        return NULL;
    }
    link->poll.data = link;
    uv_poll_start(&link->poll, UV_READABLE, on_ready);
    if (!set_up_key(link, error) || !set_up_tls(link, error)) {
        proxy_link_free(link);
        return NULL;
    }
    return link;
}

void proxy_link_free(struct proxy_link *link)
{
    if (link == NULL) {
        return;
    }
    watched_file_free(link->key_file);
    watched_file_free(link->tls_files);
    /* libuv must let go of the descriptor before it is closed. */
    loop_close_and_free(&link->poll);
    scoring_client_free(link->client);
}

struct scoring_client *proxy_link_client(const struct proxy_link *link)
{
    return link->client;
}

static const char *advice_on_status(const struct proxy_link_settings *settings,
                                    enum scoring_code code)
{
    switch (code) {
    case SCORING_UNAUTHENTICATED:
        return settings->api_key_file == NULL && settings->api_key == NULL
                   ? "give a key with --api-key-file or SCORING_API_KEY"
                   : "check that the key is one of those in the proxy's --api-keys-file";
    case SCORING_PERMISSION_DENIED:
        return "use a key that is marked admin in the proxy's --api-keys-file";
    case SCORING_INVALID_ARGUMENT:
        return "correct the request; sending it again will not help";
    case SCORING_RESOURCE_EXHAUSTED:
        return "ask for less at once, or less often";
    case SCORING_UNIMPLEMENTED:
    case SCORING_FAILED_PRECONDITION:
        return "check that --proxy is the proxy's --listen port, and that the proxy has the "
               "setting that this call needs";
    case SCORING_UNAVAILABLE:
    case SCORING_DEADLINE_EXCEEDED:
        return "the proxy is up but cannot answer now: try again, and see its log for the cause";
    default:
        return "see the proxy's log";
    }
}

const char *proxy_link_advice(const struct proxy_link *link, const struct scoring_error *failure)
{
    const struct proxy_link_settings *settings = link->settings;
    switch (failure->cause) {
    case SCORING_CAUSE_PROXY:
        return advice_on_status(settings, failure->code);
    case SCORING_CAUSE_ARGUMENT:
        return advice_on_status(settings, SCORING_INVALID_ARGUMENT);
    case SCORING_CAUSE_RESOLVE:
        return "check the host name in --proxy (SCORING_PROXY_URL)";
    case SCORING_CAUSE_CONNECT:
        return strncasecmp(settings->url, "https:", strlen("https:")) == 0
                   ? "check that the proxy is running at --proxy (SCORING_PROXY_URL), that it "
                     "serves TLS, and whether it needs --tls-cert"
                   : "check that the proxy is running at --proxy (SCORING_PROXY_URL), and use "
                     "https:// if it serves TLS";
    case SCORING_CAUSE_TLS:
        return "check that the proxy serves TLS, that --proxy-ca signed its certificate for the "
               "host in --proxy, and whether it needs --tls-cert and --tls-key";
    case SCORING_CAUSE_LOST:
        return "try again; the proxy may be restarting";
    case SCORING_CAUSE_TIMEOUT:
        return "allow more time, or check the proxy and the network on the way to it";
    case SCORING_CAUSE_ANSWER:
        return "check that --proxy is the proxy's --listen port, and that whatever stands between "
               "passes gRPC";
    default:
        return "check this process's limits on memory and open files";
    }
}
