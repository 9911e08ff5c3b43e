/* Long work is cut into steps, with an errand between them, so that other callers get their turn.
 */
#ifndef API_ERRAND_H
#define API_ERRAND_H

#include "serve/mailbox.h"

/* It belongs to the mailbox's thread, and is gone once it runs. */
struct errand;

NEVER_NULL struct errand *errand_post(struct mailbox *mailbox, void (*run)(void *context),
                                      void *context);
void errand_cancel(struct errand *errand); /* NULL is fine */

#endif
