#include "mpi/collectives.h"
#include "mpi/messages.h"

/* A copy from before the call: once that has freed a handle, another thread may be given it. */
struct awaited {
    word handle;
    struct request request;
};

static struct handles requests = {sizeof(struct request)};
static uint64_t serial_count;

static void note_start(struct request *request, const struct call *call) {
    request->caller = call->caller;
    request->part.function = call->function;
    request->part.stack = call->part.stack;
}

void requests_follow(const struct call *call, struct request request) {
    note_start(&request, call);
    request.is_persistent = call_has(call, 'p');
    if (call->group) {
        request.group = call->group->handle;
        request.part.communicator = call->group->identity;
    }
    handles_lock();
    request.serial = ++serial_count;
    struct request *place = handles_find_or_add(&requests, requests_new_handle(call));
    if (place)
        *place = request;
    handles_unlock();
}

void requests_forget(word handle) {
    if (requests.count == 0)
        return;
    handles_lock();
    handles_remove(&requests, handle);
    handles_unlock();
}

static size_t count_requests(const struct call *call) {
    return !call_word(call, 'Q') ? 0 : call_has(call, 'n') ? MAX(call_int(call, 'n'), 0) : 1;
}

uint64_t requests_start(struct call *call) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < count_requests(call); i++) {
        handles_lock();
        struct request *request = handles_find(&requests, abi_handle_at(call_word(call, 'Q'), i));
        handles_unlock();
        if (!request)
            continue;
        note_start(request, call);
        if (request->kind == REQUEST_SEND)
            messages_note_sent(call, request);
        bytes += request->bytes;
    }
    return bytes;
}

void requests_await(struct call *call) {
    size_t count = requests.count > 0 ? count_requests(call) : 0;
    struct awaited *awaited =
        count ? report_scratch(call->caller, count * (sizeof *awaited + MAX_STATUS_SIZE)) : NULL;
    if (!awaited)
        return;
    call->awaited = awaited;
    handles_lock();
    for (size_t i = 0; i < count; i++) {
        word handle = abi_handle_at(call_word(call, 'Q'), i);
        const struct request *request = handles_find(&requests, handle);
        awaited[i].request.kind = REQUEST_NONE;
        if (request && request->kind != REQUEST_SEND) {
            awaited[i] = (struct awaited){handle, *request};
            call->awaited_count = count;
        }
    }
    handles_unlock();
    if (call->awaited_count > 0 && call_word(call, 'S') == abi.status_ignore)
        *call_place(call, 'S') = (word)(awaited + count);
}

/* It may have been freed meanwhile. */
static struct group *group_of(const struct request *request) {
    struct group *group = request->part.communicator ? groups_find_handle(request->group) : NULL;
    return group && group->identity == request->part.communicator ? group : NULL;
}

/* They go to the function that started it, and to its stack if this thread can name that. */
static void credit_bytes(const struct call *call, const struct request *request, uint64_t bytes) {
    uint32_t stack = request->caller == call->caller ? request->part.stack : call->part.stack;
    struct mpi_subject subject = {MPI_SUM_OF_CALLS, request->part.function, stack};
    if (bytes > 0)
        report_add(call->caller, subject, call->part.end_ns, 0, bytes);
}

static void complete(const struct call *call, size_t index, size_t status_index) {
    if (index >= call->awaited_count || call->awaited[index].request.kind == REQUEST_NONE)
        return;
    const struct awaited *awaited = &call->awaited[index];
    const struct request *request = &awaited->request;
    struct status status = abi_status_at(call_word(call, 'S'), status_index);
    if (request->kind == REQUEST_COLLECTIVE) {
        struct mpi_part part = request->part;
        part.lead_ns = call->part.begin_ns - MIN(part.begin_ns, call->part.begin_ns);
        collectives_leave(call, group_of(request), part);
    } else if (status.source >= 0) {
        credit_bytes(call, request, status.bytes);
        messages_note_received(call, group_of(request), status);
    }
    if (request->is_persistent)
        return;
    handles_lock();
    const struct request *current = handles_find(&requests, awaited->handle);
    if (current && current->serial == request->serial)
        handles_remove(&requests, awaited->handle);
    handles_unlock();
}

static int result_at(const struct call *call, char letter, int index) {
    return ((const int *)call_word(call, letter))[index];
}

void requests_complete(struct call *call) {
    if (call->awaited_count == 0 || (call_has(call, 'F') && !result_at(call, 'F', 0)))
        return;
    if (call_has(call, 'I'))
        complete(call, result_at(call, 'I', 0), 0);
    else if (call_has(call, 'O'))
        for (int i = 0; i < result_at(call, 'O', 0); i++)
            complete(call, result_at(call, 'J', i), i);
    else
        for (size_t i = 0; i < call->awaited_count; i++)
            complete(call, i, i);
}
