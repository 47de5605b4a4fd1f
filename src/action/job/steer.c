#include "action/job/steer.h"

#include "base/memory.h"
#include "trace/result.h"

struct question {
    uint32_t rank;
    int fd;
};

bool job_has_parts(const char *path) {
    AUTO(vector) rank_list ranks = {0};
    result_list_parts(path, &ranks);
    return ranks.count > 0;
}

/* A socket that another host made is there, but refuses. One that has ended is gone. */
static void note_silence(const char *part, uint32_t rank, struct job_answers *answers) {
    AUTO(free) char *socket_path = string_format("%s/" RESULT_CONTROL_FILE, part);
    if ((access(socket_path, F_OK) == 0 || result_is_recording(part)) &&
        answers->silent_count++ == 0)
        answers->first_silent = rank;
}

struct error *job_ask(const char *path, const struct control_request *request,
                      struct job_answers *out) {
    AUTO(vector) rank_list ranks = {0};
    result_list_parts(path, &ranks);
    AUTO(vector) VECTOR(struct question) questions = {0};
    vector_each (rank, &ranks) {
        AUTO(free) char *part = result_part_path(path, *rank);
        struct question question = {*rank};
        AUTO(error) struct error *error = control_send(part, request, &question.fd);
        if (error)
            note_silence(part, *rank, out);
        else
            vector_push(&questions, question);
    }
    vector_each (question, &questions) {
        AUTO(free) char *part = result_part_path(path, question->rank);
        AUTO(fd) int fd = question->fd;
        struct part_answer answer = {question->rank};
        AUTO(error) struct error *error = control_receive(part, fd, &answer.status);
        if (error)
            note_silence(part, question->rank, out);
        else
            vector_push(&out->parts, answer);
    }
    if (out->parts.count > 0)
        return NULL;
    if (out->silent_count > 0)
        return error_hint(error_new(ERROR_FAILED, "no rank of %s answers on this host", path),
                          "run this on each host of the job, if that still runs");
    return error_hint(error_new(ERROR_FAILED, "the collection of %s has already ended", path),
                      "`attune report -r %s` shows what it recorded", path);
}
