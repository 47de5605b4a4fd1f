#include "action/selecting.h"

#include "base/memory.h"
#include "base/text.h"
#include "collect/running.h"

const struct action_option option_target_pid = {
    .name = "target-pid",
    .value_name = "PID",
    .help = "Attach to this running process, until it ends or you stop the collection.",
};

const struct action_option option_target_process = {
    .name = "target-process",
    .value_name = "NAME",
    .help = "Attach to the one running process of this name.",
};

const struct action_option option_analyze_system = {
    .name = "analyze-system",
    .help = "Record every process on the machine, for as long as the target runs if there is one.",
};

const struct action_option option_follow_child = {
    .name = "follow-child",
    .help = "Record the program's child processes too. On unless -no-follow-child is given.",
};

const struct action_option option_strategy = {
    .name = "strategy",
    .value_name = "RULES",
    .repeats = true,
    .help = "Which programs to record: a comma list of NAME:SELF:CHILDREN, where SELF and CHILDREN "
            "are trace or notrace. An empty NAME stands for all others.",
};

const struct action_option option_cpu_mask = {
    .name = "cpu-mask",
    .value_name = "CPUS",
    .help = "Record only what runs on these CPUs, such as 2-8,10.",
};

static struct error *read_process(const struct request *request, pid_t *pid) {
    const char *text = request_value(request, &option_target_pid, NULL);
    const char *name = request_value(request, &option_target_process, NULL);
    if (!!text + !!name + !!request->target_argv > 1)
        return error_hint(error_new(ERROR_USAGE, "there is more than one target"),
                          "give one of -target-pid, -target-process and a program to run");
    if (!text && !name)
        return NULL;
    if (name) {
        TRY(running_find(name, pid));
    } else {
        long number = text_whole_number(text);
        if (number < 1 || number > INT32_MAX)
            return error_hint(error_new(ERROR_USAGE, "-target-pid cannot be '%s'", text),
                              "give a process id, or a name with -target-process");
        *pid = (pid_t)number;
    }
    return running_check(*pid);
}

static struct error *read_cpus(const struct request *request, cpu_list *cpus) {
    const char *text = request_value(request, &option_cpu_mask, "all");
    if (strcmp(text, "all") == 0)
        return NULL;
    if (!cpu_list_parse(text, cpus) || cpus->count == 0)
        return error_hint(error_new(ERROR_USAGE, "-cpu-mask cannot be '%s'", text),
                          "give numbers and ranges, such as 2-8,10");
    AUTO(vector) cpu_list present = machine_cpus();
    vector_each (cpu, &present)
        if (selection_has_cpu(&(struct selection){.cpus = *cpus}, *cpu))
            return NULL;
    return error_hint(error_new(ERROR_USAGE, "-cpu-mask %s names no CPU of this machine", text),
                      "`lscpu` lists those that are online");
}

static struct error *read_strategy(const struct request *request, struct selection *selection) {
    size_t count;
    AUTO(free) const char **texts = request_values(request, &option_strategy, &count);
    for (size_t i = 0; i < count; i++)
        TRY(strategy_parse(texts[i], &selection->strategy));
    if (request_switch(request, &option_follow_child, true))
        return NULL;
    if (count > 0 || selection->is_system_wide)
        return error_hint(error_new(ERROR_USAGE, "-no-follow-child cannot go with %s",
                                    count > 0 ? "-strategy" : "a system-wide collection"),
                          "say it with -strategy alone, as in NAME:trace:notrace");
    return strategy_parse(":trace:notrace", &selection->strategy);
}

struct error *selecting_read_options(const struct request *request, bool has_duration,
                                     bool prefers_system, struct selection *selection) {
    TRY(read_process(request, &selection->pid));
    bool has_target = request->target_argv || selection->pid;
    selection->is_system_wide = request_switch(request, &option_analyze_system,
                                               prefers_system || (has_duration && !has_target));
    if (!has_target && !selection->is_system_wide)
        return error_hint(error_new(ERROR_USAGE, "there is no program to profile"),
                          "name it last: attune collect hotspots -- ./app ARGUMENTS");
    TRY(read_cpus(request, &selection->cpus));
    return read_strategy(request, selection);
}
