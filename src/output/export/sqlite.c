/* SQLite writes only to a file that it can seek in, so the database is built in a temporary one
 * and then copied out. Ids are the profile's, or the extract's for frames and stacks. */
#include "base/memory.h"
#include "output/export/export.h"
#include "output/export/sqlite_schema.h"
#include "output/terminal.h"

#include <fcntl.h>
#include <sqlite3.h>

struct database {
    const struct export *export;
    const struct extract *extract;
    sqlite3 *connection;
    sqlite3_stmt *statement;
    const char *sql;     /* of the statement */
    struct error *error; /* the first; nothing is done after it */
};

static void database_deinit(struct database *database) {
    sqlite3_finalize(database->statement);
    sqlite3_close(database->connection);
    error_free(database->error);
}
DEFINE_AUTO_DEINIT(database)

static bool succeeds(struct database *database, int status) {
    if (status != SQLITE_OK && status != SQLITE_DONE && !database->error)
        database->error = error_new(ERROR_FAILED, "%s", sqlite3_errmsg(database->connection));
    return !database->error;
}

static void insert(struct database *database, const char *sql, const struct value *values) {
    if (sql != database->sql) {
        sqlite3_finalize(database->statement);
        succeeds(database,
                 sqlite3_prepare_v2(database->connection, sql, -1, &database->statement, NULL));
        database->sql = sql;
    }
    if (database->error)
        return;
    sqlite3_stmt *statement = database->statement;
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++)
        succeeds(database, values[i].unit == UNIT_NONE ? sqlite3_bind_null(statement, i + 1)
                           : unit_is_text(values[i].unit)
                               ? sqlite3_bind_text(statement, i + 1, values[i].text, -1, NULL)
                           : values[i].unit == UNIT_REAL
                               ? sqlite3_bind_double(statement, i + 1, values[i].real)
                               : sqlite3_bind_int64(statement, i + 1, values[i].integer));
    succeeds(database, sqlite3_step(statement));
    sqlite3_reset(statement);
}

#define INSERT(database, row, ...)                                                                 \
    insert(database, "INSERT INTO " row, (const struct value[]){__VA_ARGS__})

static struct value number(uint64_t integer) { return value_integer(UNIT_NUMBER, integer); }

static struct value number_unless(uint64_t absent, uint64_t integer) {
    return integer == absent ? (struct value){0} : number(integer);
}

static struct value name(const struct database *database, uint32_t string) {
    return value_text(export_name(database->export, string));
}

static void insert_run(struct database *database) {
    const struct profile *profile = database->export->profile;
    const struct extract_uses *uses = &database->extract->uses;
    AUTO(vector) export_facts facts = {0};
    export_list_facts(database->export, &facts);
    vector_each (fact, &facts)
        INSERT(database, "facts VALUES (?, ?)", value_text(fact->name), value_text(fact->value));
    for (uint32_t id = 0; id < profile->processes.count; id++) {
        const struct profile_process *process = &profile->processes.items[id];
        if (uses->processes[id])
            INSERT(database, "processes VALUES (?, ?, ?, ?, ?)", number(id),
                   name(database, process->name),
                   number_unless(PROFILE_UNKNOWN_NUMBER, process->pid),
                   number_unless(PROFILE_UNKNOWN_NUMBER, process->rank),
                   number_unless(0, process->host_number));
    }
    for (uint32_t id = 0; id < profile->threads.count; id++) {
        const struct profile_thread *thread = &profile->threads.items[id];
        if (uses->threads[id])
            INSERT(database, "threads VALUES (?, ?, ?, ?)", number(id),
                   name(database, thread->name), number_unless(PROFILE_UNKNOWN_NUMBER, thread->tid),
                   number(thread->process));
    }
    for (uint32_t id = 1; id < profile->events.count; id++)
        INSERT(database, "events VALUES (?, ?)", number(id),
               name(database, profile->events.items[id].name));
}

static void insert_source(struct database *database, uint32_t file) {
    struct code *code = database->export->code;
    if (export_source(database->export, file).size == 0)
        return;
    for (uint32_t line = 1; line <= code_line_count(code, file); line++) {
        AUTO(buffer) struct buffer text = {0};
        AUTO(buffer) struct buffer escaped = {0};
        code_append_line(code, file, line, &text);
        terminal_escape(buffer_string(&text), &escaped);
        INSERT(database, "source_lines VALUES (?, ?, ?)", number(file), number(line),
               value_text(buffer_string(&escaped)));
    }
}

static void insert_names(struct database *database) {
    const struct profile *profile = database->export->profile;
    const struct extract_uses *uses = &database->extract->uses;
    for (uint32_t id = 0; id < profile->modules.count; id++) {
        const struct profile_module *module = &profile->modules.items[id];
        if (uses->modules[id])
            INSERT(database, "modules VALUES (?, ?, ?, nullif(?, ''), ?)", number(id),
                   name(database, module->name), name(database, module->path),
                   value_text(export_build_id_text(database->export, id)),
                   number(module->role == ROLE_SYSTEM));
    }
    for (uint32_t id = 1; id < profile->files.count; id++) {
        const struct profile_file *file = &profile->files.items[id];
        if (!uses->files[id])
            continue;
        INSERT(database, "files VALUES (?, ?, ?)", number(id), name(database, file->name),
               name(database, file->path));
        insert_source(database, id);
    }
    for (uint32_t id = 0; id < profile->functions.count; id++) {
        const struct profile_function *function = &profile->functions.items[id];
        if (uses->functions[id])
            INSERT(database, "functions VALUES (?, ?, ?, ?, ?, ?)", number(id),
                   name(database, function->name), name(database, function->full_name),
                   name(database, function->linkage_name), number(function->module),
                   number_unless(0, function->file));
    }
}

static void insert_stacks(struct database *database) {
    const struct extract *extract = database->extract;
    for (uint32_t id = 1; id < extract->frames.count; id++) {
        const struct extract_frame *frame = &extract->frames.items[id];
        INSERT(database, "frames VALUES (?, ?, ?, ?, ?, ?)", number(id), number(frame->function),
               number_unless(0, frame->address), number_unless(0, frame->file),
               number_unless(0, frame->line), number(frame->is_inlined));
    }
    for (uint32_t id = 1; id < extract->stacks.count; id++)
        INSERT(database, "stacks VALUES (?, ?, ?)", number(id),
               number_unless(0, extract->stacks.items[id].parent),
               number(extract->stacks.items[id].frame));
}

static struct value interval_id(const struct sieve *sieve, uint32_t id) {
    return number_unless(0, sieve->intervals[id] ? id : 0);
}

static void insert_samples(struct database *database, const struct sieve *sieve) {
    const struct profile *profile = database->export->profile;
    const struct profile_samples *samples = &profile->samples;
    struct metric cpu_time = metric_of(profile, METRIC_CPU_TIME);
    for (size_t i = 0; i < samples->count; i++) {
        if (!sample_is_among(samples, i, ACTIVITIES_OF_EVENTS))
            continue;
        uint32_t event = sample_id(samples, i, DIMENSION_EVENT);
        uint32_t cpu = profile->cpus.items[sample_id(samples, i, DIMENSION_CPU)].number;
        INSERT(database, "samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
               number(sample_time_ns(samples, i)), number(sample_id(samples, i, DIMENSION_THREAD)),
               number_unless(PROFILE_UNKNOWN_NUMBER, cpu),
               number(extract_stack_of(database->extract, i)),
               metric_value(cpu_time, metric_amount(profile, &cpu_time, i)),
               number_unless(0, event),
               event ? number(sample_event_count(samples, i)) : (struct value){0},
               interval_id(sieve, sample_id(samples, i, DIMENSION_TASK)),
               interval_id(sieve, sample_id(samples, i, DIMENSION_FRAME)));
    }
}

static void insert_wait(struct database *database, const struct sieve *sieve, size_t i) {
    AUTO(arena) struct arena arena = {0};
    struct export export = *database->export;
    export.arena = &arena;
    const struct profile *profile = export.profile;
    const struct profile_samples *samples = &profile->samples;
    const struct record_wait *wait = &profile->waits.items[sample_wait(samples, i)];
    bool has_blocker_thread = database->extract->uses.threads[wait->blocker_thread];
    INSERT(database, "waits VALUES (?, ?, ?, ?, ?, ?, ?, ?, nullif(?, ''), ?, ?, ?, ?)",
           number(sample_time_ns(samples, i) -
                  (sample_span_ns(samples, i) ?: sample_off_cpu_ns(samples, i))),
           number(sample_time_ns(samples, i)), number(sample_off_cpu_ns(samples, i)),
           number(sample_event_count(samples, i)),
           value_text(profile_string(
               profile, profile->activity_names[sample_id(samples, i, DIMENSION_ACTIVITY)])),
           number(wait->thread), number(extract_stack_of(database->extract, i)),
           number_unless(0, wait->sync_object),
           value_text(export_name(&export, database->extract->blockers[wait->blocker_stack])),
           number_unless(0, has_blocker_thread ? wait->blocker_thread : 0),
           number((wait->flags & WAIT_IS_SAMPLED) != 0),
           interval_id(sieve, sample_id(samples, i, DIMENSION_TASK)),
           interval_id(sieve, sample_id(samples, i, DIMENSION_FRAME)));
}

static void insert_waits(struct database *database, const struct sieve *sieve) {
    const struct profile *profile = database->export->profile;
    AUTO(free) bool *is_used = NEW_ARRAY(bool, profile->sync_objects.count);
    for (size_t i = 0; i < profile->samples.count; i++) {
        if (!sample_is_wait(&profile->samples, i))
            continue;
        is_used[sample_id(&profile->samples, i, DIMENSION_SYNC_OBJECT)] = true;
        insert_wait(database, sieve, i);
    }
    for (uint32_t id = 1; id < profile->sync_objects.count; id++)
        if (is_used[id])
            INSERT(database, "sync_objects VALUES (?, ?)", number(id),
                   name(database, profile->sync_objects.items[id].label));
}

static struct value operation_kind(const struct profile_samples *samples, size_t i) {
    static const char *const kinds[ACTIVITY_COUNT] = {[ACTIVITY_ALLOCATE] = "allocate",
                                                      [ACTIVITY_FREE] = "free",
                                                      [ACTIVITY_LIVE_AT_END] = "live_at_end",
                                                      [ACTIVITY_LIVE_AT_PEAK] = "live_at_peak",
                                                      [ACTIVITY_READ] = "read",
                                                      [ACTIVITY_WRITE] = "write",
                                                      [ACTIVITY_OTHER_IO] = "other_io",
                                                      [ACTIVITY_FAULT] = "fault",
                                                      [ACTIVITY_PRECISE_ACCESS] = "precise",
                                                      [ACTIVITY_WATCHED_WRITE] = "watched_write",
                                                      [ACTIVITY_MPI_CALL] = "mpi_call",
                                                      [ACTIVITY_MPI_DELAY] = "mpi_imbalance",
                                                      [ACTIVITY_MPI_BLAME] = "mpi_delay_caused",
                                                      [ACTIVITY_GPU_KERNEL] = "gpu_kernel",
                                                      [ACTIVITY_GPU_TRANSFER] = "gpu_transfer",
                                                      [ACTIVITY_GPU_CALL] = "gpu_call"};
    return value_text(kinds[sample_id(samples, i, DIMENSION_ACTIVITY)] ?: "sample");
}

static void insert_operations(struct database *database, const struct sieve *sieve) {
    static const char *const kinds[] = {
        [OPEN_FILE_REGULAR] = "file",      [OPEN_FILE_DIRECTORY] = "directory",
        [OPEN_FILE_PIPE] = "pipe",         [OPEN_FILE_SOCKET] = "socket",
        [OPEN_FILE_TERMINAL] = "terminal", [OPEN_FILE_DEVICE] = "device",
        [OPEN_FILE_DISK] = "disk",         [OPEN_FILE_KERNEL] = "kernel"};
    const struct profile *profile = database->export->profile;
    const struct profile_samples *samples = &profile->samples;
    AUTO(free) bool *is_used = NEW_ARRAY(bool, profile->open_files.count);
    for (size_t i = 0; i < samples->count; i++) {
        if (!sample_is_operation(samples, i) || sample_is_among(samples, i, ACTIVITIES_OF_EVENTS))
            continue;
        is_used[sample_id(samples, i, DIMENSION_OPEN_FILE)] = true;
        enum io_call call = sample_id(samples, i, DIMENSION_IO_CALL);
        bool is_io = sample_is_among(samples, i, ACTIVITIES_OF_IO);
        bool is_timed = (is_io && call != IO_CALL_UNHOOKED) ||
                        sample_is_among(samples, i, ACTIVITIES_WITH_CALLEE);
        uint32_t callee = sample_id(samples, i, DIMENSION_CALLEE);
        uint32_t queue = sample_id(samples, i, DIMENSION_GPU_QUEUE);
        INSERT(database, "operations VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
               number(sample_time_ns(samples, i)), operation_kind(samples, i),
               number(sample_event_count(samples, i)), number(sample_bytes(samples, i)),
               is_timed ? number(sample_duration_ns(samples, i)) : (struct value){0},
               number_unless(0, sample_longest_ns(samples, i)),
               value_text(is_io ? profile_string(profile, profile->io_call_names[call]) : NULL),
               number(sample_id(samples, i, DIMENSION_THREAD)),
               number(extract_stack_of(database->extract, i)),
               number_unless(0, sample_id(samples, i, DIMENSION_OPEN_FILE)),
               interval_id(sieve, sample_id(samples, i, DIMENSION_TASK)),
               interval_id(sieve, sample_id(samples, i, DIMENSION_FRAME)),
               callee ? name(database, profile->callees.items[callee].name) : (struct value){0},
               number_unless(0, queue),
               queue || sample_queued_ns(samples, i) ? number(sample_queued_ns(samples, i))
                                                     : (struct value){0});
    }
    for (uint32_t id = 1; id < profile->gpu_queues.count; id++)
        INSERT(database, "gpu_queues VALUES (?, ?, ?)", number(id),
               name(database, profile->gpu_queues.items[id].device),
               name(database, profile->gpu_queues.items[id].name));
    for (uint32_t id = 1; id < profile->open_files.count; id++) {
        const struct profile_open_file *file = &profile->open_files.items[id];
        if (is_used[id])
            INSERT(database, "open_files VALUES (?, ?, ?)", number(id), name(database, file->name),
                   value_text(file->kind < COUNT_OF(kinds) ? kinds[file->kind] : NULL));
    }
}

/* An object's id is that of its name. Addresses stay behind, as they tell of the machine. */
static void insert_accesses(struct database *database) {
    const struct profile *profile = database->export->profile;
    const struct profile_samples *samples = &profile->samples;
    AUTO(free) bool *is_used = NEW_ARRAY(bool, interner_count(&profile->strings) + 1);
    for (size_t i = 0; i < samples->count; i++) {
        uint32_t id = sample_id(samples, i, DIMENSION_ACCESS);
        if (!id)
            continue;
        const struct record_access *access = &profile->memory.accesses.items[id].record;
        uint32_t label = export_label(database->export, GROUPING_MEMORY_OBJECT, id);
        is_used[label] = true;
        bool has_offset = access->object >= MEMORY_OBJECT_FIRST_NAMED &&
                          !(access->flags & (ACCESS_LACKS_ADDRESS | ACCESS_LACKS_INDEX));
        INSERT(database, "accesses VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
               number(sample_time_ns(samples, i)), operation_kind(samples, i),
               number(sample_weight_ns(samples, i)),
               number(sample_is_operation(samples, i) ? sample_event_count(samples, i) : 1),
               number(sample_id(samples, i, DIMENSION_THREAD)),
               number(extract_stack_of(database->extract, i)), number(label),
               has_offset ? number(profile->memory.accesses.items[id].datum.offset)
                          : (struct value){0},
               number_unless(0, access->width), number((access->flags & ACCESS_WRITES) != 0),
               number((access->flags & ACCESS_IS_ESTIMATE) != 0),
               number_unless(0, access->latency_cycles));
    }
    for (uint32_t label = 1; label <= interner_count(&profile->strings); label++)
        if (is_used[label])
            INSERT(database, "memory_objects VALUES (?, ?)", number(label), name(database, label));
}

static void insert_interval(struct database *database, uint32_t id) {
    AUTO(arena) struct arena arena = {0};
    struct export export = *database->export;
    export.arena = &arena;
    const struct profile_interval *interval = &export.profile->timed.intervals.items[id];
    INSERT(database, "intervals VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, ''), ?)", number(id),
           number(interval->topic), number(interval->begin_ns), number(interval->end_ns),
           number_unless(0, interval->thread), number_unless(0, interval->process),
           number((interval->flags & INTERVAL_IS_OPEN) != 0),
           value_text(export_name(&export, interval->details)),
           number_unless(0, interval->gpu_queue));
}

static void insert_timed(struct database *database, const struct sieve *sieve) {
    static const char *const kinds[TOPIC_KIND_COUNT] = {[TOPIC_TASK] = "task",
                                                        [TOPIC_FRAME] = "frame",
                                                        [TOPIC_REGION] = "region",
                                                        [TOPIC_MARK] = "mark",
                                                        [TOPIC_GAUGE] = "level",
                                                        [TOPIC_COUNTER] = "total",
                                                        [TOPIC_GC_PAUSE] = "gc pause",
                                                        [TOPIC_GPU_KERNEL] = "gpu kernel",
                                                        [TOPIC_GPU_TRANSFER] = "gpu transfer"};
    static const char *const units[READING_UNIT_COUNT] = {
        [READING_BYTES] = "bytes",   [READING_BYTES_PER_S] = "bytes/s",
        [READING_NUMBER] = "number", [READING_WATTS] = "watts",
        [READING_HERTZ] = "hertz",   [READING_PERCENT] = "percent",
        [READING_SHARE] = "percent", [READING_PER_S] = "1/s"};
    const struct profile_timed *timed = &database->export->profile->timed;
    AUTO(free) bool *is_used = NEW_ARRAY(bool, timed->topics.count);
    for (uint32_t id = 1; id < timed->intervals.count; id++) {
        is_used[timed->intervals.items[id].topic] |= sieve->intervals[id];
        if (sieve->intervals[id])
            insert_interval(database, id);
    }
    vector_each (counter, &timed->counters) {
        vector_each (reading, &counter->readings) {
            if (counter->is_sum || !sieve->threads[counter->thread] ||
                !sieve_has_moment(sieve, reading->time_ns))
                continue;
            is_used[counter->topic] = true;
            INSERT(database, "readings VALUES (?, ?, ?, ?, ?)", number(counter->topic),
                   number(reading->time_ns), number_unless(0, counter->thread),
                   number_unless(0, counter->process), value_real(UNIT_REAL, reading->value));
        }
    }
    for (uint32_t id = 1; id < timed->topics.count; id++) {
        const struct profile_topic *topic = &timed->topics.items[id];
        if (is_used[id])
            INSERT(database, "topics VALUES (?, ?, ?, ?, ?)", number(id),
                   value_text(topic->kind < TOPIC_KIND_COUNT ? kinds[topic->kind] : NULL),
                   name(database, topic->domain),
                   name(database, topic->kind == TOPIC_FRAME ? topic->domain : topic->name),
                   value_text(topic->unit < COUNT_OF(units) ? units[topic->unit] : NULL));
    }
}

/* Unlinks the file as soon as SQLite has it open, so that nothing is left however we end. */
static struct error *build(const char *path, const struct export *export) {
    AUTO(extract) struct extract extract;
    extract_init(&extract, export->profile, export->query);
    AUTO(sieve) struct sieve sieve;
    sieve_init(&sieve, export->profile, &export->query->filter);
    extract_use_owners(&extract, &sieve);
    AUTO(database) struct database database = {export, &extract};
    int status = sqlite3_open_v2(path, &database.connection, SQLITE_OPEN_READWRITE, NULL);
    unlink(path);
    if (succeeds(&database, status) &&
        succeeds(&database, sqlite3_exec(database.connection, sqlite_schema, NULL, NULL, NULL))) {
        insert_run(&database);
        insert_names(&database);
        insert_stacks(&database);
        insert_samples(&database, &sieve);
        insert_waits(&database, &sieve);
        insert_operations(&database, &sieve);
        insert_accesses(&database);
        insert_timed(&database, &sieve);
        succeeds(&database, sqlite3_exec(database.connection, "COMMIT", NULL, NULL, NULL));
    }
    return MOVE(database.error);
}

static struct error *copy(int fd, FILE *file) {
    char block[1 << 16];
    for (ssize_t size; !ferror(file) && (size = read(fd, block, sizeof block)) != 0;) {
        if (size < 0)
            return error_from_errno("cannot read it back");
        fwrite(block, 1, size, file);
    }
    return NULL;
}

struct error *sqlite_write(FILE *file, const struct export *export) {
    const char *directory = getenv("TMPDIR");
    if (!directory || !*directory)
        directory = P_tmpdir;
    AUTO(free) char *path = string_format("%s/attune-XXXXXX", directory);
    AUTO(fd) int fd = mkostemp(path, O_CLOEXEC);
    struct error *error =
        fd < 0 ? error_from_errno("cannot create a file") : build(path, export) ?: copy(fd, file);
    if (error)
        return error_hint(error_wrap(error, "cannot build the database in %s", directory),
                          "set TMPDIR to a writable directory with room for it");
    return NULL;
}
