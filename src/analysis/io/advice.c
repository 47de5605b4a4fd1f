#include "analysis/io/advice.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/size.h"
#include "base/text.h"

#include <inttypes.h>

/* A habit gets advice if it takes this share of the time. */
static const double notable_share = 0.05;

enum {
    MANY_CALLS = 1000,
    TINY_BYTES = 512,
    MANY_SYNCS = 10,
    REREAD_FACTOR = 3,
    LOADER_BYTES = 64 << 10, /* the headers of a large program's libraries */
    NOTABLE_MAPPED_BYTES = 1 << 20,
};

uint64_t io_elapsed_ns(const struct findings *findings) {
    const struct filter *filter = &findings->query->filter;
    return filter_elapsed_ns(filter, findings->profile) -
           filter_paused_ns(filter, findings->profile);
}

uint64_t io_scale_ns(const struct findings *findings) {
    return MAX(io_elapsed_ns(findings), findings->trust.cpu_time_ns);
}

static bool is_notable(const struct findings *findings, uint64_t time_ns) {
    return time_ns > 0 && (double)time_ns >= notable_share * (double)io_scale_ns(findings);
}

static const struct io_site *longest_site(const struct io_digest *digest, enum io_call call) {
    vector_each (site, &digest->sites)
        if (site->call == call)
            return site;
    return NULL;
}

static void advise_on_syncs(struct findings *findings, struct summary *summary) {
    const struct io_digest *digest = findings_io(findings);
    const struct io_sum *syncs = &digest->of_call[IO_CALL_SYNC];
    const struct io_site *site = longest_site(digest, IO_CALL_SYNC);
    if (site && syncs->call_count >= MANY_SYNCS && is_notable(findings, syncs->time_ns))
        summary_advise(summary, 1,
                       "sync once for many changes, as one transaction does, and not at all for "
                       "files that can be made again",
                       "%" PRIu64 " syncs waited %.3fs for the disk, longest in %s",
                       syncs->call_count, in_seconds(syncs->time_ns),
                       profile_function_name(findings->profile, site->function));
}

static const char *const tiny_call_hints[IO_CALL_COUNT] = {
    [IO_CALL_READ] = "read 64 KB or more at a time into a buffer",
    [IO_CALL_WRITE] = "gather the bytes in a buffer, or pass several pieces to writev",
    [IO_CALL_STREAM_READ] = "the stream is unbuffered, or a seek empties its buffer each time: see "
                            "setvbuf and fseek",
    [IO_CALL_STREAM_WRITE] =
        "the stream is unbuffered, as stderr is, or flushed at each line: give "
        "it a buffer with setvbuf, and leave out fflush and std::endl",
    [IO_CALL_RECEIVE] = "receive into a larger buffer, or many datagrams at once with recvmmsg",
    [IO_CALL_SEND] = "put several messages into each call, or use sendmmsg",
};

/* A function's tiny calls of one kind count together, whatever their files. */
static void advise_on_tiny_calls(struct findings *findings, struct summary *summary) {
    enum { MOST_ADVICE = 2, FEWEST_ON_A_FILE = 10 };
    const struct profile *profile = findings->profile;
    AUTO(vector) VECTOR(struct io_site) habits = {0};
    AUTO(map) struct map places = {0};
    vector_each (site, &findings_io(findings)->sites) {
        if (!tiny_call_hints[site->call] || site->role == IO_ROLE_WAITING ||
            site->sum.call_count < FEWEST_ON_A_FILE || io_sum_bytes(&site->sum) == 0 ||
            io_sum_bytes(&site->sum) / site->sum.call_count >= TINY_BYTES)
            continue;
        uint64_t key = map_pair(site->function, site->call), place = map_get(&places, key);
        if (place) {
            io_sum_add(&habits.items[place - 1].sum, &site->sum);
        } else {
            vector_push(&habits, *site);
            map_put(&places, key, habits.count);
        }
    }
    size_t count = 0;
    vector_each (habit, &habits) {
        const struct io_sum *sum = &habit->sum;
        if (sum->call_count >= MANY_CALLS && is_notable(findings, sum->time_ns) &&
            count++ < MOST_ADVICE)
            summary_advise(
                summary, 1, tiny_call_hints[habit->call],
                "%" PRIu64 " %s calls in %s moved only %s each, mostly on %s", sum->call_count,
                profile_string(profile, profile->io_call_names[habit->call]),
                profile_function_name(profile, habit->function),
                size_text((double)io_sum_bytes(sum) / (double)sum->call_count, &summary->arena),
                io_file_name(profile, habit->file));
    }
}

/* What was written may rightly be read back, and a file may have been replaced. */
static void advise_on_rereading(struct findings *findings, struct summary *summary) {
    const struct profile *profile = findings->profile;
    const struct io_digest *digest = findings_io(findings);
    vector_each (site, &digest->sites) {
        const struct io_sum *sum = &digest->files[site->file].sum;
        uint64_t size = profile->open_files.items[site->file].size;
        if (size == 0 || site->sum.read_bytes == 0 || !is_notable(findings, site->sum.time_ns) ||
            sum->read_bytes / REREAD_FACTOR < MAX(size, sum->written_bytes))
            continue;
        summary_advise(summary, 1, "keep what is needed of it in memory, or map it",
                       "%s has %s, and was read %.0f times over, mostly by %s",
                       io_file_name(profile, site->file), size_text((double)size, &summary->arena),
                       (double)sum->read_bytes / (double)size,
                       profile_function_name(profile, site->function));
        return;
    }
}

static void advise_on_opens(struct findings *findings, struct summary *summary) {
    const struct io_digest *digest = findings_io(findings);
    const struct io_sum *opens = &digest->of_call[IO_CALL_OPEN];
    uint64_t time_ns = opens->time_ns + digest->of_call[IO_CALL_CLOSE].time_ns;
    const struct io_site *site = longest_site(digest, IO_CALL_OPEN);
    if (site && opens->call_count >= MANY_CALLS && is_notable(findings, time_ns / 2))
        summary_advise(
            summary, 1, "keep files open, use fewer and larger ones, or search fewer folders",
            "%" PRIu64 " opens and their closes took %.3fs, longest in %s", opens->call_count,
            in_seconds(time_ns), profile_function_name(findings->profile, site->function));
}

void io_advise(struct findings *findings, struct summary *summary) {
    advise_on_syncs(findings, summary);
    advise_on_tiny_calls(findings, summary);
    advise_on_rereading(findings, summary);
    advise_on_opens(findings, summary);
}

bool io_unhooked_exceeds(struct findings *findings, double part) {
    const struct io_digest *digest = findings_io(findings);
    const struct io_sum *unhooked = &digest->of_call[IO_CALL_UNHOOKED];
    uint64_t loaded = MIN(unhooked->read_bytes, LOADER_BYTES * findings->profile->processes.count);
    return (double)(io_sum_bytes(unhooked) - loaded) > part * (double)io_sum_bytes(&digest->total);
}

uint64_t io_mapped_bytes(struct findings *findings) {
    AUTO(map) struct map seen = {0};
    uint64_t bytes = 0;
    vector_each (site, &findings_io(findings)->sites) {
        bool is_memory = text_starts_with(io_file_name(findings->profile, site->file), "/memfd:");
        if (site->call == IO_CALL_MAP && !is_memory && !map_get(&seen, site->file)) {
            map_put(&seen, site->file, true);
            bytes += findings->profile->open_files.items[site->file].size;
        }
    }
    return bytes;
}

void io_advise_on_gaps(struct findings *findings, struct summary *summary) {
    const struct io_digest *digest = findings_io(findings);
    if (io_unhooked_exceeds(findings, notable_share))
        summary_advise(
            summary, 1,
            "static programs, Go and raw system calls pass none; `attune collect "
            "threading` shows where they were blocked",
            "%s passed no hook, and have no file, stack or time",
            size_text((double)io_sum_bytes(&digest->of_call[IO_CALL_UNHOOKED]), &summary->arena));
    uint64_t mapped = io_mapped_bytes(findings);
    if (mapped >= NOTABLE_MAPPED_BYTES &&
        (double)mapped > notable_share * (double)io_sum_bytes(&digest->total))
        summary_advise(summary, 1, "`-group-by file -filter io-call=mmap` lists them",
                       "files of %s were mapped, and what is read or written that way is in no "
                       "count of bytes or time",
                       size_text((double)mapped, &summary->arena));
}
