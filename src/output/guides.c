#include "output/guides.h"

#include "base/memory.h"
#include "output/style.h"

enum { STEP_WIDTH = 2 };

void guides_init(struct guides *guides, const struct output *output, const struct table *table) {
    *guides = (struct guides){output, table};
    if (!output->is_terminal || table->shape != TABLE_TREE)
        return;
    struct guide *rows = guides->rows = NEW_ARRAY(struct guide, table->rows.count);
    AUTO(free) size_t *parents = NEW_ARRAY(size_t, table->rows.count);
    AUTO(vector) VECTOR(size_t) ancestors = {0}; /* the last row of each depth */
    for (size_t row = 0; row < table->rows.count; row++) {
        size_t depth = table->rows.items[row].depth;
        if (depth < ancestors.count) {
            rows[ancestors.items[depth]].branch = BRANCH_MIDDLE;
            rows[row].branch = BRANCH_LAST;
        }
        vector_resize(&ancestors, depth + 1);
        ancestors.items[depth] = row;
        parents[row] = depth > 0 ? ancestors.items[depth - 1] : 0;
    }
    for (size_t row = 1; row < table->rows.count; row++)
        rows[row].level = rows[parents[row]].level + (rows[parents[row]].branch != BRANCH_ONLY);
}

void guides_deinit(struct guides *guides) {
    free(guides->rows);
    vector_deinit(&guides->open_lines);
}

size_t guides_width(const struct guides *guides, size_t row) {
    size_t depth = guides->table->rows.items[row].depth;
    if (guides->rows && depth > 0)
        return STEP_WIDTH * (guides->rows[row].level + 1);
    return guides->table->shape == TABLE_TREE ? depth : STEP_WIDTH * depth;
}

void guides_append(struct guides *guides, size_t row, size_t width, struct buffer *out) {
    static const char *const ends[2][3] = {{"> ", "|-", "`-"}, {"↳ ", "├ ", "└ "}};
    static const char *const lines[2] = {"| ", "│ "}, *const cuts[2] = {"..", "… "};
    if (!guides->rows || guides->table->rows.items[row].depth == 0) {
        style_pad(MIN(guides_width(guides, row), width), ' ', out);
        return;
    }
    struct guide guide = guides->rows[row];
    vector_resize(&guides->open_lines, guide.level + 1);
    guides->open_lines.items[guide.level] = guide.branch == BRANCH_MIDDLE;
    if (width < STEP_WIDTH)
        return;
    bool unicode = guides->output->has_unicode;
    size_t first = guide.level - MIN(guide.level, width / STEP_WIDTH - 1);
    for (size_t level = first; level < guide.level; level++)
        buffer_append_string(out, first > 0 && level == first       ? cuts[unicode]
                                  : guides->open_lines.items[level] ? lines[unicode]
                                                                    : "  ");
    buffer_append_string(out, ends[unicode][guide.branch]);
}
