#include "query/annotate/assembly.h"

#include "base/cursor.h"
#include "decode/isa.h"

#include <inttypes.h>

void assembly_listing_deinit(struct assembly_listing *listing) {
    vector_deinit(&listing->items);
    vector_deinit(&listing->origins);
    buffer_deinit(&listing->text);
}

static const struct isa *isa_of(const struct assembly_listing *listing, uint32_t module) {
    return isa_of_machine(listing->annotation->profile->modules.items[module].machine);
}

static bool belongs(struct assembly_listing *listing, uint32_t scope, uint32_t file,
                    uint32_t line) {
    source_object_origins(listing->annotation->object, scope, file, line, &listing->origins);
    return listing->origins.count > 0;
}

static void add_body(struct assembly_listing *listing, const struct code_body *body) {
    bool is_wanted = false;
    vector_each (span, &body->spans)
        is_wanted = is_wanted || belongs(listing, span->scope, span->file, span->line);
    if (!is_wanted || !isa_of(listing, body->module))
        return;
    AUTO(vector) instruction_vector code = {0};
    isa_decode_all(isa_of(listing, body->module), (struct code_part){body->address, body->bytes},
                   &code);
    struct cursor block_sizes = cursor_over(body->block_sizes);
    uint64_t block = body->address, block_end = block;
    const struct code_span *span = body->spans.items;
    vector_each (instruction, &code) {
        if (instruction->address >= block_end && cursor_left(&block_sizes) > 0) {
            block = instruction->address;
            block_end = block + cursor_uleb128(&block_sizes);
        }
        while (span < vector_last(&body->spans) && span[1].address <= instruction->address)
            span++;
        if (belongs(listing, span->scope, span->file, span->line))
            vector_push(&listing->items,
                        (struct listed){*instruction, body->module, block,
                                        .origin = listing->origins.items[0], .span = *span});
    }
}

static int compare_listed(const void *left, const void *right) {
    const struct listed *a = left, *b = right;
    return COMPARE(a->module, b->module) ?: COMPARE(a->instruction.address, b->instruction.address);
}

/* `key` is an address, and `item` may hold it. */
static int compare_with_extent(const void *key, const void *item) {
    const struct listed *a = key, *b = item;
    bool is_inside = a->instruction.address - b->instruction.address < b->instruction.size;
    return a->module == b->module && is_inside ? 0 : compare_listed(a, b);
}

static const struct listed *find_listed(const struct assembly_listing *listing, uint32_t module,
                                        uint64_t address) {
    struct listed key = {.instruction.address = address, .module = module};
    return listing->sorted_count > 0 ? bsearch(&key, listing->items.items, listing->sorted_count,
                                               sizeof key, compare_with_extent)
                                     : NULL;
}

static bool is_direct_jump(const struct listed *item) {
    return item->instruction.is_direct && item->instruction.transfer != TRANSFER_CALL;
}

static void number_entries(struct assembly_listing *listing) {
    vector_sort(&listing->items, compare_listed);
    listing->sorted_count = listing->items.count;
    struct listed last = {0};
    vector_each (item, &listing->items) {
        bool is_new = item->module != last.module || item->block != last.block;
        item->block_number = last.block_number + is_new;
        item->block_entry = is_new ? ++listing->entry_count : last.block_entry;
        item->entry = ++listing->entry_count;
        last = *item;
    }
}

static uint32_t find_entries(void *context, const struct profile_location *location,
                             id_vector *entries) {
    struct assembly_listing *listing = context;
    if (!belongs(listing, location->scope, location->file, location->line))
        return 0;
    const struct listed *item = find_listed(listing, location->module, location->address);
    if (!item) {
        vector_push(&listing->items, (struct listed){.instruction.address = location->address,
                                                     .module = location->module,
                                                     .entry = ++listing->entry_count,
                                                     .origin = listing->origins.items[0],
                                                     .span = {location->address, location->scope,
                                                              location->file, location->line}});
        item = vector_last(&listing->items);
    }
    vector_push(entries, item->entry);
    if (item->block_entry)
        vector_push(entries, item->block_entry);
    return item->entry;
}

/* A block's Self is that of its instructions. */
static void sum_blocks(struct assembly_listing *listing) {
    struct sums *self = &listing->annotation->self;
    vector_resize(&self->amounts, (listing->entry_count + 1) * self->width);
    vector_each (item, &listing->items)
        if (item->block_entry)
            sums_add(self, item->block_entry, sums_of(self, item->entry));
}

struct error *assembly_listing_init(struct assembly_listing *listing,
                                    struct annotation *annotation) {
    *listing = (struct assembly_listing){annotation};
    vector_each (body, &annotation->code->bodies)
        add_body(listing, body);
    if (listing->items.count == 0)
        return error_hint(error_new(ERROR_FAILED, "the result has no instructions of that code"),
                          "the code of the kernel and of JITs is not stored; for a binary that "
                          "was not found, run `attune finalize -search-dir DIR`");
    number_entries(listing);
    annotation_add_samples(annotation, find_entries, listing);
    sum_blocks(listing);
    return NULL;
}

const struct listed *assembly_jump_target(const struct assembly_listing *listing,
                                          const struct listed *item) {
    return is_direct_jump(item) ? find_listed(listing, item->module, item->instruction.target)
                                : NULL;
}

static void name_target(struct assembly_listing *listing, const struct listed *item,
                        bool has_blocks) {
    const struct profile *profile = listing->annotation->profile;
    struct buffer *text = &listing->text;
    uint64_t target = item->instruction.target;
    size_t size = text->size;
    buffer_append_string(text, " <");
    bool is_jump = is_direct_jump(item);
    const struct listed *to = assembly_jump_target(listing, item);
    bool is_named = to && has_blocks;
    if (is_named)
        buffer_printf(text, "Block %u", to->block_number);
    is_named = is_named || code_append_label(listing->annotation->code, item->module, target, text);
    for (size_t i = 0; is_jump && !is_named && i < listing->annotation->code->bodies.count; i++) {
        const struct code_body *body = &listing->annotation->code->bodies.items[i];
        const struct profile_function *host = &profile->functions.items[body->function];
        is_named = body->module == item->module && target - body->address < body->bytes.size;
        if (is_named)
            buffer_printf(text, "%s+0x%" PRIx64, profile_string(profile, host->name),
                          target - body->address);
    }
    buffer_append_string(text, ">");
    if (!is_named)
        text->size = size;
}

void assembly_spell(struct assembly_listing *listing, const struct listed *item, bool has_blocks) {
    if (!item->instruction.bytes) {
        buffer_append_string(&listing->text, PROFILE_UNKNOWN_NAME);
        return;
    }
    const struct isa *isa = isa_of(listing, item->module);
    isa->format(isa, &item->instruction, &listing->text);
    if (!item->instruction.is_partial)
        name_target(listing, item, has_blocks);
}

struct error *assembly_check_text(const struct assembly_listing *listing) {
    vector_each (item, &listing->items) {
        const struct isa *isa = item->instruction.bytes ? isa_of(listing, item->module) : NULL;
        if (isa && isa->check_format)
            return isa->check_format();
    }
    return NULL;
}

/* With the text that the listing holds. */
static struct value *add_row(struct assembly_listing *listing, const struct listed *item,
                             uint32_t entry, struct table *table) {
    const struct profile *profile = listing->annotation->profile;
    struct value *details, *cells = annotation_add_row(listing->annotation, entry, table, &details);
    vector_last(&table->rows)->place =
        source_place_at(profile, item->origin.file, item->origin.line);
    cells[0] = value_integer(UNIT_ADDRESS, item->instruction.address);
    cells[1] = annotation_line(item->origin.line);
    cells[2] = value_text(arena_string(&table->arena, buffer_string(&listing->text)));
    listing->text.size = 0;
    details[0] = value_text(profile_string(profile, profile->files.items[item->origin.file].name));
    details[1] =
        (struct value){UNIT_SYMBOL, .text = profile_function_name(profile, item->origin.function)};
    if (details + 2 < cells + table->columns.count && item->block_entry)
        details[2] = value_integer(UNIT_ADDRESS, item->block);
    return details;
}

/* Above its instructions a block has no Self, so that the column adds up. */
static void add_block_row(struct assembly_listing *listing, const struct listed *item,
                          bool has_instructions, struct table *table) {
    size_t width = listing->annotation->self.width;
    buffer_printf(&listing->text, "Block %u:", item->block_number);
    struct value *details = add_row(listing, item, item->block_entry, table);
    vector_last(&table->rows)->starts_block = has_instructions;
    if (has_instructions)
        memset(details - width, 0, width * sizeof *details);
}

const char *assembly_note_on_skid(const struct profile *profile, struct metric metric) {
    if (metric_is_of_operations(metric))
        return "An amount is charged to the very instruction or call that it came from.";
    vector_each (event, &profile->events)
        if (event->flags & EVENT_IS_HARDWARE)
            return "A hardware counter's sample may land several instructions after its cause, so "
                   "read a block as a whole.";
    return "A timer's sample lands just after the instruction that stalled, and is charged to that "
           "one. At the start of a block or after a call, it is not known which, and it stays.";
}

struct error *annotate_assembly(struct annotation *annotation, unsigned shown,
                                struct table *table) {
    AUTO(assembly_listing) struct assembly_listing listing;
    TRY(assembly_listing_init(&listing, annotation));
    table_add_column(table, COLUMN_KEY, UNIT_ADDRESS, "Address");
    table_add_column(table, COLUMN_KEY, UNIT_NUMBER, "Source Line")->short_title = "Line";
    table_add_column(table, COLUMN_KEY, UNIT_TEXT, "Assembly")->is_listing = true;
    annotation_add_columns(annotation, table);
    table_add_column(table, COLUMN_DETAIL, UNIT_TEXT, "Source File");
    table_add_column(table, COLUMN_DETAIL, UNIT_SYMBOL, "Function");
    if (shown & LIST_BLOCKS)
        table_add_column(table, COLUMN_DETAIL, UNIT_ADDRESS, "Basic Block");
    uint32_t block_entry = 0;
    vector_each (item, &listing.items) {
        if (shown & LIST_BLOCKS && item->block_entry && item->block_entry != block_entry)
            add_block_row(&listing, item, shown & LIST_INSTRUCTIONS, table);
        block_entry = item->block_entry;
        if (item->instruction.bytes && !(shown & LIST_INSTRUCTIONS))
            continue;
        assembly_spell(&listing, item, shown & LIST_BLOCKS);
        add_row(&listing, item, item->entry, table);
    }
    AUTO(error) struct error *lack =
        shown & LIST_INSTRUCTIONS ? assembly_check_text(&listing) : NULL;
    if (lack)
        table->warning = (struct record_notice){arena_string(&table->arena, lack->message),
                                                arena_string(&table->arena, lack->hint)};
    table->note = assembly_note_on_skid(annotation->profile, annotation->query->metrics[0]);
    return NULL;
}
