/* The binary interface between a program's ITT stub and its collector, on 64-bit Linux.
 *
 * Each executable and library has a stub of its own, which loads us and has us fill its table of
 * calls. Handles that it made before then have the layouts below, with `ours` still NULL. */
#pragma once

#include "system.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

struct name;

struct itt_id {
    uint64_t words[3];
};

struct itt_domain {
    volatile int flags; /* the caller skips its calls while this is 0 */
    const char *text;
    const void *wide_text;
    int unused;
    struct name *_Atomic ours;
    struct itt_domain *next;
};

struct itt_string {
    const char *text;
    const void *wide_text;
    int unused;
    struct name *_Atomic ours;
    struct itt_string *next;
};

enum itt_type { ITT_U64 = 1, ITT_S64, ITT_U32, ITT_S32, ITT_U16, ITT_S16, ITT_FLOAT, ITT_DOUBLE };

struct itt_counter {
    const char *text;
    const void *wide_text;
    const char *domain;
    const void *wide_domain;
    int type;
    long index;
    int unused;
    void *reserved;
    struct itt_counter *next;
};

struct itt_clock_info {
    uint64_t frequency_hz, base;
};
typedef void itt_clock_reader(struct itt_clock_info *info, void *data);

struct itt_clock {
    struct itt_clock_info info;
    itt_clock_reader *read;
    void *data;
    int unused;
    uint64_t base_ns; /* our clock when `info` was read */
    struct itt_clock *next;
};

struct itt_slot {
    const char *name; /* NULL ends the table */
    void **call;
    void *first_call, *idle_call;
    int group;
};

/* Later fields came without a change of version, so nothing shows whether a stub has them. */
struct itt_stub {
    uint8_t magic[8];
    unsigned long major, minor, build;
    long is_initialized, has_mutex, counter;
    pthread_mutex_t mutex;
    void *library, *error_handler, *paths;
    struct itt_slot *slots;
    struct itt_stub *next;
    void *threads;
    struct itt_domain *domains;
    struct itt_string *strings;
};

_Static_assert(sizeof(struct itt_domain) == 48 && sizeof(struct itt_string) == 40 &&
                   sizeof(struct itt_counter) == 72 && sizeof(struct itt_slot) == 40,
               "the stub's layouts");

enum { ITT_GROUP_FINE_SYNC = 1 << 5 };
enum { ITT_SCOPE_HOST = 1 }; /* a bit, of pause_scoped */
enum { ITT_SCOPE_TASK = 4 }; /* a value, of metadata */
#define ITT_NO_TIME UINT64_MAX

#define DOMAIN_ struct itt_domain *domain
#define NAME_ struct itt_string *name
#define ID_ struct itt_id id
#define IDS_ struct itt_id id, struct itt_id parent
#define TIME_ const struct itt_clock *clock, uint64_t ticks
#define VALUES_ int type, size_t count, const void *values

/* X(result, name, parameters). Each is exported too, for programs that load us themselves. */
/* clang-format off */
#define ITT_COMMON_CALLS(X)                                                                        \
    X(const char *, api_version, (void))                                                           \
    X(void, pause, (void))                                                                         \
    X(void, resume, (void))                                                                        \
    X(void, pause_scoped, (int scope))                                                             \
    X(void, resume_scoped, (int scope))                                                            \
    X(void, detach, (void))                                                                        \
    X(void, thread_set_name, (const char *text))                                                   \
    X(void, thread_ignore, (void))                                                                 \
    X(int, thr_name_set, (const char *text, int length))                                           \
    X(void, thr_ignore, (void))                                                                    \
    X(struct itt_domain *, domain_create, (const char *text))                                      \
    X(struct itt_string *, string_handle_create, (const char *text))                               \
    X(uint64_t, get_timestamp, (void))                                                             \
    X(struct itt_clock *, clock_domain_create, (itt_clock_reader *read, void *data))               \
    X(void, clock_domain_reset, (void))                                                            \
    X(void, task_begin, (DOMAIN_, IDS_, NAME_))                                                    \
    X(void, task_begin_ex, (DOMAIN_, TIME_, IDS_, NAME_))                                          \
    X(void, task_begin_fn, (DOMAIN_, IDS_, void *function))                                        \
    X(void, task_begin_fn_ex, (DOMAIN_, TIME_, IDS_, void *function))                              \
    X(void, task_end, (DOMAIN_))                                                                   \
    X(void, task_end_ex, (DOMAIN_, TIME_))                                                         \
    X(void, task_begin_overlapped, (DOMAIN_, IDS_, NAME_))                                         \
    X(void, task_begin_overlapped_ex, (DOMAIN_, TIME_, IDS_, NAME_))                               \
    X(void, task_end_overlapped, (DOMAIN_, ID_))                                                   \
    X(void, task_end_overlapped_ex, (DOMAIN_, TIME_, ID_))                                         \
    X(void, region_begin, (DOMAIN_, IDS_, NAME_))                                                  \
    X(void, region_end, (DOMAIN_, ID_))                                                            \
    X(void, frame_begin_v3, (DOMAIN_, const struct itt_id *id))                                    \
    X(void, frame_end_v3, (DOMAIN_, const struct itt_id *id))                                      \
    X(void, frame_submit_v3, (DOMAIN_, const struct itt_id *id, uint64_t begin, uint64_t end))     \
    X(struct itt_domain *, frame_create, (const char *text))                                       \
    X(void, frame_begin, (DOMAIN_))                                                                \
    X(void, frame_end, (DOMAIN_))                                                                  \
    X(int, event_create, (const char *text, int length))                                           \
    X(int, event_start, (int event))                                                               \
    X(int, event_end, (int event))                                                                 \
    X(void, marker, (DOMAIN_, ID_, NAME_, int scope))                                              \
    X(void, marker_ex, (DOMAIN_, TIME_, ID_, NAME_, int scope))                                    \
    X(struct itt_counter *, counter_create, (const char *text, const char *domain))                \
    X(struct itt_counter *, counter_create_typed, (const char *text, const char *domain, int type))\
    X(struct itt_counter *, counter_create_v3, (DOMAIN_, const char *text, int type))              \
    X(void, counter_inc, (struct itt_counter *counter))                                            \
    X(void, counter_dec, (struct itt_counter *counter))                                            \
    X(void, counter_inc_delta, (struct itt_counter *counter, uint64_t delta))                      \
    X(void, counter_dec_delta, (struct itt_counter *counter, uint64_t delta))                      \
    X(void, counter_inc_v3, (DOMAIN_, NAME_))                                                      \
    X(void, counter_dec_v3, (DOMAIN_, NAME_))                                                      \
    X(void, counter_inc_delta_v3, (DOMAIN_, NAME_, uint64_t delta))                                \
    X(void, counter_dec_delta_v3, (DOMAIN_, NAME_, uint64_t delta))                                \
    X(void, counter_set_value, (struct itt_counter *counter, const void *value))                   \
    X(void, counter_set_value_v3, (struct itt_counter *counter, const void *value))                \
    X(void, counter_set_value_ex, (struct itt_counter *counter, TIME_, const void *value))

/* Those that runtimes make several times for each lock or loop, whether or not anyone asked. */
#define ITT_DETAIL_CALLS(X)                                                                        \
    X(void, metadata_add, (DOMAIN_, ID_, NAME_, VALUES_))                                          \
    X(void, metadata_add_with_scope, (DOMAIN_, int scope, NAME_, VALUES_))                         \
    X(void, metadata_str_add, (DOMAIN_, ID_, NAME_, const char *text, size_t length))              \
    X(void, metadata_str_add_with_scope,                                                           \
      (DOMAIN_, int scope, NAME_, const char *text, size_t length))                                \
    X(void, formatted_metadata_add, (DOMAIN_, struct itt_string *format, ...))                     \
    X(void, formatted_metadata_add_overlapped, (DOMAIN_, ID_, struct itt_string *format, ...))     \
    X(void, sync_create, (void *address, const char *type, const char *text, int attribute))       \
    X(void, sync_set_name, (void *address, const char *type, const char *text, int attribute))     \
    X(void, sync_rename, (void *address, const char *text))                                        \
    X(void, sync_destroy, (void *address))                                                         \
    X(void, sync_prepare, (void *address))                                                         \
    X(void, sync_cancel, (void *address))                                                          \
    X(void, sync_acquired, (void *address))                                                        \
    X(void, sync_releasing, (void *address)) \
    X(void, notify_sync_releasing, (void *address)) \
    X(void, notify_sync_prepare, (void *address))                                                  \
    X(void, notify_sync_cancel, (void *address))                                                   \
    X(void, notify_sync_acquired, (void *address))
/* clang-format on */

#define ITT_DECLARE(result, name, parameters)                                                      \
    EXPORTED result itt_##name parameters __asm__("__itt_" #name);
ITT_COMMON_CALLS(ITT_DECLARE)
ITT_DETAIL_CALLS(ITT_DECLARE)
ITT_DECLARE(void, api_init, (struct itt_stub * stub, int groups))

/* The JIT API. */
EXPORTED int Initialize(void);
EXPORTED int NotifyEvent(int event, const void *data);
