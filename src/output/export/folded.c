/* A line for each distinct stack: its names from the root, and its weight. Time is in microseconds.
 */
#include "base/clock.h"
#include "output/export/export.h"
#include "output/terminal.h"
#include "query/stack/tree.h"

#include <inttypes.h>

/* The format has no escapes, so a semicolon in a name, as in Rust's [u8; 4], becomes a colon. */
static void append_name(const char *name, struct buffer *line) {
    size_t start = line->size;
    terminal_escape(name, line);
    for (size_t i = start; i < line->size; i++)
        if (line->data[i] == ';')
            line->data[i] = ':';
}

struct error *folded_write(FILE *file, const struct export *export) {
    const struct query *query = export->query;
    const struct query by_name = {
        .groupings = {&grouping_by_name},
        .grouping_count = 1,
        .metrics = {query->metrics[0]},
        .metric_count = 1,
        .call_stack_mode = query->call_stack_mode,
        .shows_inlines = query->shows_inlines,
        .loop_mode = query->loop_mode,
    };
    AUTO(call_tree) struct call_tree *tree = NULL;
    TRY(call_tree_new(export->profile, &by_name, &tree));
    uint64_t divisor = by_name.metrics[0].unit == UNIT_NANOSECONDS ? NS_PER_US : 1;
    AUTO(buffer) struct buffer line = {0};
    AUTO(vector) VECTOR(size_t) ends = {0}; /* of the line so far, by depth */
    vector_push(&ends, 0);
    for (size_t position = 1; position < tree->nodes.count; position++) {
        uint32_t node = tree->preorder[position];
        ends.count = tree->nodes.items[node].depth;
        line.size = *vector_last(&ends);
        if (ends.count > 1)
            buffer_append_string(&line, ";");
        append_name(call_tree_name(tree, node).text, &line);
        vector_push(&ends, line.size);
        uint64_t self = call_tree_self(tree, node);
        if (self > 0)
            fprintf(file, "%s %" PRIu64 "\n", buffer_string(&line), (self + divisor / 2) / divisor);
    }
    return NULL;
}
