#include "view/question.h"

static const struct {
    const char *name;
    answer_function *answer;
} questions[] = {
    {"choices", answer_choices},
    {"filters", answer_filters},
    {"grid", answer_grid},
    {"flame", answer_flame},
    {"result", answer_result},
    {"summary", answer_summary},
    {"source", answer_source},
    {"source-text", answer_source_text},
    {"source-objects", answer_source_objects},
    {"assembly", answer_assembly},
    {"assembly-of-line", answer_assembly_of_line},
    {"stacks", answer_stacks},
    {"tracks", answer_tracks},
    {"timeline", answer_timeline},
    {"moment", answer_moment},
};

answer_function *question_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(questions); i++)
        if (strcmp(questions[i].name, name) == 0)
            return questions[i].answer;
    return NULL;
}
