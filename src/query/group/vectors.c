#include "query/group/vectors.h"

#include "pmu/cores/cores.h"
#include "trace/property.h"

void vector_time_add(struct vector_time *time, const struct profile *profile, uint32_t loop,
                     double time_ns) {
    const struct profile_loop *own = &profile->loops.items[loop];
    double count = (double)own->packed_floats + own->scalar_floats;
    time->all_ns += time_ns;
    if (count == 0)
        return;
    double packed_ns = time_ns * own->packed_floats / count;
    time->packed_ns += packed_ns;
    time->scalar_ns += time_ns * own->scalar_floats / count;
    const struct profile_loop *usual = &profile->loops.items[time->usual_loop];
    bool agrees = usual->extension == own->extension && usual->width_bits == own->width_bits;
    time->lead_ns += agrees ? packed_ns : -packed_ns;
    if (time->lead_ns < 0) {
        time->usual_loop = loop;
        time->lead_ns = -time->lead_ns;
    }
}

const char *vector_set_name(const struct profile *profile, uint32_t loop, struct arena *arena) {
    const struct profile_loop *own = &profile->loops.items[loop];
    return own->width_bits ? arena_format(arena, "%s(%u)", profile_string(profile, own->extension),
                                          own->width_bits)
                           : NULL;
}

void vector_columns_init(struct vector_columns *columns, const struct groups *groups,
                         const struct query *query) {
    const struct profile *profile = groups->profile;
    *columns = (struct vector_columns){
        profile, groups->dimensions & DIMENSION_BIT(DIMENSION_STACK) &&
                     profile_property(profile, PROPERTY_HPC) &&
                     query->metrics[0].id == METRIC_CPU_TIME && !query->hides_calls};
    const struct ratio *ratio = columns->is_shown && query->shows_ratios
                                    ? ratios_find(ratios_of(profile), TITLE_VECTORIZATION)
                                    : NULL;
    columns->is_counted = ratio && ratio->of_rows.formula && !ratio->core;
}

void vector_columns_deinit(struct vector_columns *columns) { vector_deinit(&columns->of_group); }

void vector_columns_note(struct vector_columns *columns, uint32_t group, uint32_t stack,
                         uint64_t time_ns) {
    if (!columns->is_shown)
        return;
    const struct profile *profile = columns->profile;
    if (group >= columns->of_group.count)
        vector_resize(&columns->of_group, group + 1);
    vector_time_add(&columns->of_group.items[group], profile,
                    profile->locations.items[profile->stacks.items[stack].location].loop,
                    (double)time_ns);
}

void vector_columns_add(const struct vector_columns *columns, struct table *table) {
    if (!columns->is_shown)
        return;
    if (!columns->is_counted) {
        table_add_column(table, COLUMN_METRIC, UNIT_PERCENT, "Vectorization(%)")->short_title =
            "Packed";
        table_add_column(table, COLUMN_METRIC, UNIT_PERCENT, "Vectorization:FP Loop Time(%)")
            ->is_dull = true;
        table->note = table->note ?: "Vectorization is an estimate from the instructions of loops.";
    }
    table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "Vectorization:Vector Instruction Set")
        ->short_title = "Vectors";
}

struct value *vector_columns_fill(const struct vector_columns *columns, uint32_t group,
                                  struct table *table, struct value *cells) {
    if (!columns->is_shown)
        return cells;
    struct vector_time time =
        group < columns->of_group.count ? columns->of_group.items[group] : (struct vector_time){0};
    if (!columns->is_counted) {
        *cells++ = value_percent(time.packed_ns, time.packed_ns + time.scalar_ns);
        *cells++ = value_percent(time.packed_ns + time.scalar_ns, time.all_ns);
    }
    *cells++ = value_text(vector_set_name(columns->profile, time.usual_loop, &table->arena));
    return cells;
}
