#include "kube/access.h"

#include "base/file.h"
#include "base/mem.h"
#include "base/secret.h"

static void replace_text(struct kube_material *material, struct slice text)
{
    buf_wipe(&material->text);
    buf_add_slice(&material->text, text);
}

bool kube_material_set_token(struct kube_material *material, struct slice text, struct error *error)
{
    char *token = secret_parse(text, error);
    if (token == NULL) {
        return false;
    }
    replace_text(material, slice_of(token));
    secret_free(token);
    return true;
}

static bool contains(struct slice text, const char *part)
{
    return text.len > 0 && memmem(text.data, text.len, part, strlen(part)) != NULL;
}

bool kube_material_set_pem(struct kube_material *material, struct slice text, struct error *error)
{
    if (!contains(text, "-----BEGIN ") || !contains(text, "-----END ")) {
        return FAIL(error, "expected a certificate or a key in PEM form");
    }
    replace_text(material, text);
    return true;
}

static bool reread(struct kube_material *material,
                   bool (*set)(struct kube_material *, struct slice, struct error *),
                   struct error *error)
{
    if (material->path == NULL) {
        return true;
    }
    CLEANUP(buf_wipe) struct buf text = {0};
    if (!file_read_text(material->path, KUBE_FILE_MAX, &text, error)) {
        return false;
    }
    return set(material, buf_slice(&text), error) || FAIL_WRAP(error, "%s", material->path);
}

bool kube_access_reread(struct kube_access *access, struct error *error)
{
    /* One bad file must not keep the others from rotating. */
    bool good = reread(&access->ca, kube_material_set_pem, error);
    good = reread(&access->certificate, kube_material_set_pem, error) && good;
    good = reread(&access->key, kube_material_set_pem, error) && good;
    return reread(&access->token, kube_material_set_token, error) && good;
}

void kube_access_free(struct kube_access *access)
{
    buf_wipe(&access->ca.text);
    buf_wipe(&access->certificate.text);
    buf_wipe(&access->key.text);
    buf_wipe(&access->token.text);
    /* People give a plugin its own secrets this way. */
    for (char **entry = access->plugin.environment; entry != NULL && *entry != NULL; entry++) {
        explicit_bzero(*entry, strlen(*entry));
    }
    free(access->impersonation.items);
    arena_free(&access->arena);
    *access = (struct kube_access){0};
}
