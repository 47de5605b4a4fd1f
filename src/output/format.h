/* How values are spelled. Text is escaped for terminals, and no value is spelled as nothing. */
#pragma once

#include "analysis/summary.h"
#include "base/buffer.h"
#include "metric/value.h"

/* With its unit: "0.560s", "12.5%", "1.2 MB". */
void format_for_people(struct value value, struct buffer *out);

/* An item's value as for people, and its remark. */
void format_summary_value(const struct summary_item *item, struct buffer *out);

/* Without: "0.560000", "12.5", "1200000". */
void format_for_scripts(struct value value, struct buffer *out);
