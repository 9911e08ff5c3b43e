#include "disruption/pod.h"

#include "base/mem.h"
#include "base/text.h"

#define LABEL_MAX 63
#define NAME_MAX_LEN 253

static bool is_alphanumeric(char byte, bool capitals)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= '0' && byte <= '9') ||
           (capitals && byte >= 'A' && byte <= 'Z');
}

/* Letters and digits, with the bytes of `inner` allowed between them. */
static bool is_word(struct slice text, size_t max, bool capitals, const char *inner)
{
    for (size_t i = 0; i < text.len; i++) {
        bool at_edge = i == 0 || i == text.len - 1;
        if (!is_alphanumeric(text.data[i], capitals) &&
            (at_edge || strchr(inner, text.data[i]) == NULL)) {
            return false;
        }
    }
    return text.len > 0 && text.len <= max;
}

static bool is_label_word(struct slice text)
{
    return is_word(text, LABEL_MAX, true, "-_.");
}

static bool is_label_key(const char *key)
{
    struct slice name = slice_of(key);
    if (strchr(key, '/') != NULL && !is_word(slice_split(&name, '/'), NAME_MAX_LEN, false, "-.")) {
        return false;
    }
    return is_label_word(name);
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(((const struct pod_label *)a)->key, ((const struct pod_label *)b)->key);
}

static bool check_labels(const struct pod *pod, struct error *error)
{
    for (size_t i = 0; i < pod->label_count; i++) {
        const struct pod_label *label = &pod->labels[i];
        if (!is_label_key(label->key)) {
            return FAIL(error, "\"%.100s\" is not a valid label key", label->key);
        }
        if (label->value[0] != '\0' && !is_label_word(slice_of(label->value))) {
            return FAIL(error, "label %s has a value that Kubernetes does not allow", label->key);
        }
        if (i > 0 && compare_labels(label - 1, label) == 0) {
            return FAIL(error, "label %s is given twice", label->key);
        }
    }
    return true;
}

bool pod_prepare(struct pod *pod, struct error *error)
{
    struct slice name = slice_of(pod->name);
    if (name.len == 0) {
        return FAIL(error, "the pod has no name");
    }
    if (name.len > NAME_MAX_LEN || !text_is_valid(name)) {
        return FAIL(error, "the pod's name is not UTF-8 of at most %d bytes", NAME_MAX_LEN);
    }
    if (text_equal(pod->namespace, "")) {
        return FAIL(error, "pod %s has no namespace", pod->name);
    }
    if (!is_word(slice_of(pod->namespace), LABEL_MAX, false, "-")) {
        return FAIL(error, "pod %s: \"%.100s\" is not a valid namespace", pod->name,
                    pod->namespace);
    }
    mem_sort(pod->labels, pod->label_count, sizeof *pod->labels, compare_labels);
    return check_labels(pod, error) || FAIL_WRAP(error, "pod %s", pod->name);
}

const char *pod_label(const struct pod *pod, const char *key)
{
    if (pod->label_count == 0) {
        return NULL;
    }
    const struct pod_label *label = bsearch(&(struct pod_label){.key = key}, pod->labels,
                                            pod->label_count, sizeof *label, compare_labels);
    return label != NULL ? label->value : NULL;
}

bool pod_same_state(const struct pod *a, const struct pod *b)
{
    bool same = a->phase == b->phase && a->ready == b->ready && a->deleting == b->deleting &&
                a->system == b->system && a->label_count == b->label_count;
    for (size_t i = 0; same && i < a->label_count; i++) {
        same = text_equal(a->labels[i].key, b->labels[i].key) &&
               text_equal(a->labels[i].value, b->labels[i].value);
    }
    return same;
}

struct slice pod_key(struct buf *key, struct slice namespace, const char *name)
{
    key->len = 0;
    buf_add_slice(key, namespace);
    buf_add_char(key, '/');
    buf_add_text(key, name);
    return buf_slice(key);
}
