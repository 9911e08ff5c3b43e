#include "disruption/actions.h"

#include "base/field.h"
#include "base/mem.h"
#include "base/text.h"

#define CONFIG_KEY "volcano-scheduler.conf"

static const struct {
    const char *name;
    const char *plugin_switch; /* spelt as Volcano spells it */
} actions[ACTION_COUNT] = {
    [ACTION_RECLAIM] = {"reclaim", "enableReclaimable"},
    [ACTION_PREEMPT] = {"preempt", "enablePreemptable"},
    [ACTION_SHUFFLE] = {"shuffle", "enabledVictim"},
};

const char *action_name(enum action action)
{
    return actions[action].name;
}

bool action_parse(const char *text, enum action *action)
{
    struct slice word = slice_of(text);
    slice_skip(&word, "ACTION_");
    for (size_t i = 0; i < ACTION_COUNT; i++) {
        if (slice_is_nocase(word, actions[i].name)) {
            *action = (enum action)i;
            return true;
        }
    }
    return false;
}

/*
 * Volcano keeps gaining actions, plugins and switches, so we cannot refuse what we do not know. A
 * near miss of a name that matters is refused, since it would turn protection off in silence.
 */
static bool refuse_typo(const cJSON *at, const char *typed, const char *known, struct error *error)
{
    return text_equal(typed, known) || !text_resembles(typed, known) ||
           FIELD_FAIL(error, at, "Volcano does not know \"%s\"; did you mean \"%s\"?", typed,
                      known);
}

static bool read_action_list(const cJSON *config, unsigned *listed, struct error *error)
{
    const char *text = "";
    if (!field_required(config, FIELDS("actions"), error) ||
        !field_text(config, "actions", &text, error)) {
        return false;
    }
    for (struct slice rest = slice_of(text); rest.len > 0;) {
        struct slice word = slice_trim(slice_split(&rest, ','));
        AUTO_FREE char *name = mem_copy(word.data, word.len);
        const cJSON *at = json_get(config, "actions");
        if (strpbrk(name, " \t\n") != NULL) {
            return FIELD_FAIL(error, at, "actions must be separated by commas");
        }
        for (size_t i = 0; i < ACTION_COUNT; i++) {
            if (!refuse_typo(at, name, actions[i].name, error)) {
                return false;
            }
            *listed |= text_equal(name, actions[i].name) ? ACTION_BIT(i) : 0;
        }
    }
    return true;
}

static bool check_switch(const cJSON *field, struct error *error)
{
    const char *name = field->string;
    struct slice rest = slice_of(name);
    if (!slice_skip(&rest, "enable") && !text_equal(name, "name") &&
        !text_equal(name, "arguments")) {
        return FIELD_FAIL(error, field, "unknown field \"%s\" in the pdb plugin", name);
    }
    for (size_t i = 0; i < ACTION_COUNT; i++) {
        if (text_equal(name, actions[i].plugin_switch)) {
            return true;
        }
    }
    for (size_t i = 0; i < ACTION_COUNT; i++) {
        if (!refuse_typo(field, name, actions[i].plugin_switch, error)) {
            return false;
        }
    }
    return true;
}

static bool read_plugin(const cJSON *plugin, unsigned *enabled, struct error *error)
{
    const cJSON *label = json_get(plugin, "name");
    const char *name = label != NULL ? field_scalar(label) : NULL;
    if (name == NULL) {
        return FIELD_FAIL(error, plugin, "each plugin needs a name, as in \"- name: pdb\"");
    }
    if (!text_equal(name, "pdb")) {
        /* Three letters resemble too much, such as Volcano's own "cdp" and "tdm". */
        bool is_typo = slice_is_nocase(slice_of(name), "pdb") || text_equal(name, "pbd");
        return !is_typo ||
               FIELD_FAIL(error, label, "unknown plugin \"%s\"; did you mean \"pdb\"?", name);
    }
    JSON_EACH (field, plugin) {
        if (!check_switch(field, error)) {
            return false;
        }
    }
    for (size_t i = 0; i < ACTION_COUNT; i++) {
        bool on = true;
        if (!field_bool(plugin, actions[i].plugin_switch, &on, error)) {
            return false;
        }
        *enabled |= on ? ACTION_BIT(i) : 0;
    }
    return true;
}

static bool read_config(const cJSON *config, unsigned *filtered, struct error *error)
{
    unsigned listed = 0;
    unsigned enabled = 0;
    const cJSON *tiers = NULL;
    if (!field_known(config, FIELDS("actions", "tiers", "configurations", "metrics"), error) ||
        !read_action_list(config, &listed, error) || !field_list(config, "tiers", &tiers, error)) {
        return false;
    }
    JSON_EACH (tier, tiers) {
        const cJSON *plugins = NULL;
        if (!field_known(tier, FIELDS("plugins"), error) ||
            !field_list(tier, "plugins", &plugins, error)) {
            return false;
        }
        JSON_EACH (plugin, plugins) {
            if (!read_plugin(plugin, &enabled, error)) {
                return false;
            }
        }
    }
    *filtered = listed & enabled;
    return true;
}

/* The entries of ConfigMaps that could be the configuration. */
struct search {
    const cJSON *usual, *other;
    size_t usual_count, other_count;
};

static void search_object(const cJSON *object, struct search *search)
{
    if (!text_equal(json_text(object, "kind"), "ConfigMap")) {
        return;
    }
    JSON_EACH (entry, json_get(object, "data")) {
        if (cJSON_IsString(entry) && text_equal(entry->string, CONFIG_KEY)) {
            search->usual = entry;
            search->usual_count++;
        } else if (cJSON_IsString(entry) && entry->string != NULL &&
                   strstr(entry->valuestring, "actions") != NULL) {
            search->other = entry;
            search->other_count++;
        }
    }
}

static bool read_wrapped(const cJSON *documents, unsigned *filtered, struct error *error)
{
    struct search search = {0};
    JSON_EACH (document, documents) {
        search_object(document, &search);
        JSON_EACH (item, json_get(document, "items")) {
            search_object(item, &search);
        }
    }
    const cJSON *entry = search.usual != NULL ? search.usual : search.other;
    if (entry == NULL) {
        return FIELD_FAIL(error, json_first(documents),
                          "expected one Volcano scheduler configuration, or a ConfigMap with "
                          "the key " CONFIG_KEY);
    }
    if ((search.usual != NULL ? search.usual_count : search.other_count) > 1) {
        return FIELD_FAIL(error, entry, "this is a second scheduler configuration; keep one");
    }
    struct error cause;
    AUTO_JSON cJSON *config = yaml_parse(slice_of(entry->valuestring), &cause);
    return (config != NULL && read_config(config, filtered, &cause)) ||
           FIELD_FAIL(error, entry, "within %s, %s", entry->string, cause.message);
}

bool actions_read(struct slice text, unsigned *filtered, struct error *error)
{
    AUTO_JSON cJSON *documents = yaml_parse_all(text, error);
    if (documents == NULL) {
        return false;
    }
    const cJSON *first = json_first(documents);
    if (first == NULL) {
        return FAIL(error, "line 1: it is empty; expected a Volcano scheduler configuration");
    }
    if (first->next == NULL && json_get(first, "kind") == NULL) {
        return read_config(first, filtered, error);
    }
    return read_wrapped(documents, filtered, error);
}
