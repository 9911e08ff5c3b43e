#include "admin/html.h"

#include "base/escape.h"
#include "base/text.h"
#include "base/units.h"

/* <bdi> keeps a right-to-left mark in the text from reordering its neighbours. */
void html_text(struct buf *out, const char *text)
{
    struct slice rest = slice_of(text);
    struct slice shown = slice_take(&rest, HTML_TEXT_MAX);
    shown.len = text_valid_len(shown); /* the cut may have split a character */
    buf_add_text(out, "<bdi>");
    escape_html(out, shown);
    buf_add_text(out, rest.len > 0 ? "&hellip;</bdi>" : "</bdi>");
}

struct clock_text html_age(nanos age)
{
    return age < SECOND ? (struct clock_text){"0s"} : units_format_duration(age - age % SECOND);
}
