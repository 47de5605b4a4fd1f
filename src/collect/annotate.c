#include "collect/annotate.h"

#include "base/macros.h"

static uint32_t find_topic(struct recorder *recorder, enum topic_kind kind, const char *domain,
                           const char *name, enum reading_unit unit) {
    domain = domain ? domain : "";
    name = name ? name : "";
    AUTO(buffer) struct buffer key = {0};
    buffer_append_uleb128(&key, kind);
    buffer_append_uleb128(&key, unit);
    buffer_append(&key, domain, strlen(domain) + 1);
    buffer_append(&key, name, strlen(name));
    bool is_new;
    uint32_t id = interner_add(&recorder->topics, buffer_bytes(&key), &is_new);
    if (is_new)
        TRACE_ADD(recorder->writer, RECORD_TOPIC, topic, id, kind, domain, name, unit);
    return id;
}

uint32_t annotate_topic(struct recorder *recorder, enum topic_kind kind, const char *domain,
                        const char *name) {
    return find_topic(recorder, kind, domain, name, READING_UNKNOWN);
}

uint32_t annotate_gauge(struct recorder *recorder, const char *domain, const char *name,
                        enum reading_unit unit) {
    return find_topic(recorder, TOPIC_GAUGE, domain, name, unit);
}

static uint32_t process_of(struct owner owner) { return owner.thread ? 0 : owner.process; }

void annotate_interval(struct recorder *recorder, struct annotation interval) {
    uint64_t begin_ns = recorder_time_ns(recorder, interval.begin_ns);
    uint64_t end_ns = MAX(begin_ns, recorder_time_ns(recorder, interval.end_ns));
    TRACE_ADD(recorder->writer, RECORD_INTERVAL, interval, end_ns, end_ns - begin_ns,
              interval.topic, interval.owner.thread, process_of(interval.owner), interval.flags,
              interval.details);
}

void annotate_mark(struct recorder *recorder, uint32_t topic, struct owner owner,
                   uint64_t clock_ns) {
    annotate_interval(recorder, (struct annotation){topic, owner, clock_ns, clock_ns});
}

void annotate_reading(struct recorder *recorder, uint32_t topic, struct owner owner,
                      uint64_t clock_ns, double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    TRACE_ADD(recorder->writer, RECORD_READING, reading, recorder_time_ns(recorder, clock_ns),
              topic, owner.thread, process_of(owner), bits);
}
