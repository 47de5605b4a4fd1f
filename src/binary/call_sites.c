#include "binary/call_sites.h"

#include "base/memory.h"
#include "base/text.h"
#include "binary/dwarf/inlining.h"
#include "binary/elf_file.h"
#include "decode/isa.h"
#include "trace/record.h"
#include "unwind/elf_image.h"

#include <ctype.h>
#include <fnmatch.h>

enum { CACHE_LINE_BYTES = 64, SHORT_LOOP_BYTES = 512 };

struct piece {
    uint64_t address, size;
    const char *symbol;
    bool is_selector; /* it only tells the loader which variant of the function to use */
};

typedef VECTOR(struct piece) piece_vector;

struct function_index {
    const char *path;
    struct elf_file *file;
    struct elf_image image;
    const struct isa *isa;
    piece_vector pieces; /* by address */
    bool brings_code;
};

static bool brings_code(const char *import) {
    static const char *const patterns[] = {"dlopen", "dlmopen", "exec[lv]*",   "fexecve",
                                           "system", "popen",   "posix_spawn*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], import, 0) == 0)
            return true;
    return false;
}

static void add_symbols(struct function_index *index, const struct elf_section *section) {
    Elf_Data *data = elf_getdata(section->handle, NULL);
    GElf_Sym symbol;
    for (int i = 0; data && gelf_getsym(data, i, &symbol); i++) {
        const char *name = elf_strptr(index->file->elf, section->header.sh_link, symbol.st_name);
        int type = GELF_ST_TYPE(symbol.st_info);
        if (name && symbol.st_shndx == SHN_UNDEF)
            index->brings_code |= brings_code(name);
        else if (name && (type == STT_FUNC || type == STT_GNU_IFUNC))
            vector_push(&index->pieces, (struct piece){symbol.st_value, symbol.st_size, name,
                                                       type == STT_GNU_IFUNC});
    }
}

static int compare_pieces(const void *left, const void *right) {
    const struct piece *a = left, *b = right;
    return COMPARE(a->address, b->address) ?: COMPARE(a->size, b->size);
}

struct function_index *function_index_new(const char *path, struct bytes file) {
    AUTO(function_index) struct function_index *index = NEW(struct function_index);
    index->path = path;
    if (!elf_image_init(&index->image, file) || !(index->file = elf_file_from_memory(file)) ||
        !(index->isa = isa_of_machine(index->image.machine)))
        return NULL;
    for (struct elf_section section = {0}; elf_file_next_section(index->file, &section);)
        if (section.header.sh_type == SHT_SYMTAB || section.header.sh_type == SHT_DYNSYM)
            add_symbols(index, &section);
    vector_sort(&index->pieces, compare_pieces);
    return MOVE(index);
}

void function_index_free(struct function_index *index) {
    if (index->file)
        elf_file_free(index->file);
    vector_deinit(&index->pieces);
    free(index);
}

bool function_index_brings_code(const struct function_index *index) { return index->brings_code; }

void function_index_visit_symbols(const struct function_index *index,
                                  void (*visit)(void *context, const char *symbol), void *context) {
    vector_each (piece, &index->pieces)
        visit(context, piece->symbol);
}

static bool is_cold(const struct piece *piece) { return strstr(piece->symbol, ".cold"); }
static bool is_part(const struct piece *piece) { return strstr(piece->symbol, ".part."); }

static bool holds(const struct piece *piece, uint64_t address) {
    return address - piece->address < piece->size;
}

static bool jumps(const struct instruction *instruction) {
    return instruction->is_direct &&
           (instruction->transfer == TRANSFER_JUMP || instruction->transfer == TRANSFER_BRANCH);
}

static void decode_piece(const struct function_index *index, const struct piece *piece,
                         instruction_vector *out) {
    struct bytes bytes = elf_image_bytes_at(&index->image, piece->address);
    bytes.size = MIN(bytes.size, piece->size);
    isa_decode_all(index->isa, (struct code_part){piece->address, bytes}, out);
}

/* A loop that makes calls spends little of its time in any one line. */
static bool is_by_loop(const struct function_index *index, uint64_t address) {
    uint64_t line = address - address % CACHE_LINE_BYTES, line_end = line + CACHE_LINE_BYTES;
    vector_each (piece, &index->pieces) {
        if (piece->address >= line_end || piece->address + piece->size <= line)
            continue;
        AUTO(vector) instruction_vector code = {0};
        decode_piece(index, piece, &code);
        uint64_t after_call = 0;
        vector_each (last, &code) {
            if (last->transfer == TRANSFER_CALL)
                after_call = last->address + last->size;
            if (jumps(last) && last->address - last->target < SHORT_LOOP_BYTES &&
                last->target >= after_call && last->target < line_end &&
                last->address + last->size > line)
                return true;
        }
    }
    return false;
}

/* The bodies, clones and cold parts that go by one name. */
struct family {
    const struct function_index *index;
    piece_vector pieces;
    const char *obstacle; /* why some piece cannot be counted */
    bool counts_exits;
};

static void family_deinit(struct family *family) { vector_deinit(&family->pieces); }
DEFINE_AUTO_DEINIT(family)

static void family_add(struct family *family, const struct piece *piece) {
    if (family->pieces.count == 0 || vector_last(&family->pieces)->address != piece->address)
        vector_push(&family->pieces, *piece);
}

static bool belongs_to(const struct piece *piece, const struct piece *body) {
    size_t length = strlen(body->symbol);
    return piece == body || (strncmp(piece->symbol, body->symbol, length) == 0 &&
                             text_starts_with(piece->symbol + length, ".cold"));
}

static instruction_vector decode(const struct family *family, const struct piece *body) {
    instruction_vector code = {0};
    vector_each (piece, &family->pieces)
        if (belongs_to(piece, body))
            decode_piece(family->index, piece, &code);
    return code;
}

static void add_site(const struct family *family, uint64_t address, uint32_t flags,
                     struct call_sites *out) {
    uint64_t offset;
    if (elf_image_offset_of(&family->index->image, address, &offset))
        vector_push(&out->sites,
                    (struct call_site){offset, flags, is_by_loop(family->index, address)});
}

/* False unless every way out is an instruction that always leaves. */
static bool add_exits(const struct family *family, const struct piece *body,
                      const instruction_vector *code, struct call_sites *out) {
    size_t first = out->sites.count;
    vector_each (instruction, code) {
        bool leaves = jumps(instruction);
        vector_each (piece, &family->pieces)
            leaves &= !holds(piece, instruction->target) || !belongs_to(piece, body);
        if (instruction->transfer == TRANSFER_COMPUTED_JUMP ||
            (leaves && instruction->transfer == TRANSFER_BRANCH)) {
            out->sites.count = first;
            return false;
        }
        if (leaves || instruction->transfer == TRANSFER_RETURN)
            add_site(family, instruction->address, 0, out);
    }
    return out->sites.count > first;
}

/* A split function's head goes on into its part, which is no second call. Callers that have the
 * head inlined go there directly. False if the two cannot be told apart. */
static bool add_handovers(const struct family *family, const struct piece *part,
                          struct call_sites *out) {
    size_t first = out->sites.count;
    vector_each (head, &family->pieces) {
        if (is_cold(head) || is_part(head))
            continue;
        AUTO(vector) instruction_vector code = decode(family, head);
        vector_each (instruction, &code) {
            if (!instruction->is_direct || instruction->target != part->address)
                continue;
            if (instruction->transfer == TRANSFER_BRANCH) {
                out->sites.count = first;
                return false;
            }
            add_site(family, instruction->address, COUNTED_SUBTRACTS, out);
        }
    }
    return true;
}

/* Returns why it cannot be counted, or NULL. */
static const char *add_body(struct family *family, const struct piece *body,
                            struct call_sites *out) {
    if (body->is_selector)
        return "the loader chooses among variants of it, which have names of their own";
    if (is_part(body) && !add_handovers(family, body, out))
        return "the compiler split it, and a branch joins the halves";
    AUTO(vector) instruction_vector code = decode(family, body);
    bool loops_to_entry = false;
    vector_each (instruction, &code)
        loops_to_entry |= jumps(instruction) && instruction->target == body->address;
    if (!loops_to_entry)
        add_site(family, body->address, 0, out);
    else if (add_exits(family, body, &code, out))
        family->counts_exits = true;
    else
        return "a loop jumps back to its first instruction, and its ways out are not plain";
    return NULL;
}

static void add_family(struct family *family, struct call_sites *out) {
    size_t first = out->sites.count;
    vector_each (body, &family->pieces) {
        size_t before = out->sites.count;
        const char *obstacle = is_cold(body) ? NULL : add_body(family, body, out);
        if (obstacle) {
            family->obstacle = obstacle;
            out->sites.count = before;
        }
    }
    for (size_t i = first; family->obstacle && i < out->sites.count; i++)
        out->sites.items[i].flags |= COUNTED_IS_MINIMUM;
}

/* Whether `name` is `typed`, but perhaps for outer scopes and template arguments. */
static bool is_short_for(const char *typed, const char *name) {
    size_t length = strlen(typed);
    for (const char *scope = name; scope; scope = strstr(scope, "::")) {
        scope += scope == name ? 0 : strlen("::");
        if (strncmp(scope, typed, length) == 0 &&
            (!scope[length] || (scope[length] == '<' && name[strlen(name) - 1] == '>')))
            return true;
        if (!*scope++)
            break;
    }
    return false;
}

static bool is_meant(const char *typed, const char *symbol) {
    AUTO(arena) struct arena arena = {0};
    struct function_names names = demangle(symbol, &arena);
    if (strcmp(typed, names.linkage_name) == 0)
        return true;
    if (text_starts_with(symbol, "_ZT")) /* a thunk, which leads to the function */
        return false;
    /* Fortran's names have no case, and gain an underscore outside modules. */
    char *lower = arena_format(&arena, "%s", typed);
    for (char *letter = lower; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return is_short_for(typed, names.name) || is_short_for(typed, names.full_name) ||
           strcmp(arena_format(&arena, "%s_", lower), names.name) == 0 ||
           (strstr(symbol, "_MOD_") && is_short_for(lower, names.name));
}

/* A word that any symbol of that name has in it, which spares demangling the others. */
static char *telltale_of(const char *typed) {
    size_t end = strcspn(typed, "(<"), begin = end;
    while (begin > 0 && (isalnum((unsigned char)typed[begin - 1]) || typed[begin - 1] == '_'))
        begin--;
    return strstr(typed, "operator") ? string_copy("") : memory_copy(typed + begin, end - begin);
}

static void add_caveats(const struct family *family, const char *name, bool is_counted,
                        struct call_sites *out) {
    const char *path = family->index->path;
    if (family->obstacle)
        vector_push(
            &out->caveats,
            error_hint(error_new(ERROR_FAILED, "%scalls of %s in %s cannot be counted: %s",
                                 is_counted ? "some " : "", name, basename(path), family->obstacle),
                       "count its callers, or a name that `attune report hotspots` shows"));
    if (family->counts_exits)
        vector_push(&out->caveats,
                    error_new(ERROR_FAILED,
                              "a loop jumps back to the first instruction of %s, so its returns "
                              "are counted: a call that never returns is missed",
                              name));
    AUTO(arena) struct arena arena = {0};
    vector_each (piece, &family->pieces) {
        if (!is_counted || is_cold(piece) ||
            !dwarf_shows_inlining(path, demangle(piece->symbol, &arena), piece->address))
            continue;
        vector_push(
            &out->caveats,
            error_hint(error_new(ERROR_FAILED,
                                 "%s is also inlined, and inlined calls are not counted", name),
                       "to count them all, declare it __attribute__((noinline))"));
        break;
    }
}

bool function_index_find(const struct function_index *index, const char *name,
                         struct call_sites *out) {
    AUTO(family) struct family family = {index};
    AUTO(free) char *telltale = telltale_of(name);
    vector_each (piece, &index->pieces)
        if (strcasestr(piece->symbol, telltale) && is_meant(name, piece->symbol))
            family_add(&family, piece);
    size_t first = out->sites.count;
    add_family(&family, out);
    add_caveats(&family, name, out->sites.count > first, out);
    return family.pieces.count > 0;
}

static const struct piece *piece_at(const struct function_index *index, uint64_t offset) {
    uint64_t address;
    if (!elf_image_address_of(&index->image, offset, &address))
        return NULL;
    size_t low = 0;
    for (size_t high = index->pieces.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (index->pieces.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && holds(&index->pieces.items[low - 1], address) ? &index->pieces.items[low - 1]
                                                                    : NULL;
}

uint64_t function_index_entry(const struct function_index *index, uint64_t offset) {
    const struct piece *piece = piece_at(index, offset);
    uint64_t entry;
    return piece && elf_image_offset_of(&index->image, piece->address, &entry) ? entry : 0;
}

static void add_call(const struct family *family, const struct piece *callee,
                     uint64_t caller_offset, struct call_sites *out) {
    const struct piece *caller = piece_at(family->index, caller_offset);
    uint64_t address;
    if (!caller || !elf_image_address_of(&family->index->image, caller_offset, &address))
        return;
    AUTO(vector) instruction_vector code = {0};
    decode_piece(family->index, caller, &code);
    size_t at = instruction_find(&code, address);
    if (at != SIZE_MAX && code.items[at].is_direct && code.items[at].target == callee->address)
        add_site(family, code.items[at].address, 0, out);
}

struct call_site function_index_sole_site(const struct function_index *index, uint64_t entry_offset,
                                          uint64_t caller_offset) {
    const struct piece *body = piece_at(index, entry_offset);
    if (!body || is_cold(body))
        return (struct call_site){0};
    AUTO(family) struct family family = {index};
    size_t length = symbol_origin_length(body->symbol);
    vector_each (piece, &index->pieces)
        if (strncmp(piece->symbol, body->symbol, length) == 0 &&
            symbol_origin_length(piece->symbol) == length)
            family_add(&family, piece);
    struct call_sites found = {0};
    add_family(&family, &found);
    bool is_sole = found.sites.count == 1 && !family.obstacle;
    if (is_sole && caller_offset) {
        found.sites.count = 0;
        add_call(&family, body, caller_offset, &found);
    }
    struct call_site site =
        is_sole && found.sites.count == 1 ? found.sites.items[0] : (struct call_site){0};
    vector_deinit(&found.sites);
    return site;
}
