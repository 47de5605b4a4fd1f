#include "action/job/job.h"

#include "action/repeat.h"
#include "action/selecting.h"
#include "base/memory.h"
#include "collect/target.h"

#define UNDER_ATTUNE_HINT                                                                          \
    "start each rank under Attune: `mpirun ... attune collect TYPE -r DIR -- PROGRAM`, or the "    \
    "same with srun"

const struct action_option option_ranks = {
    .name = "ranks",
    .value_name = "RANKS",
    .help = "Record only these ranks of an MPI job, such as 0,4-7. The others run as they would "
            "without Attune.",
};

static bool runs_again(const struct request *request) {
    return strcmp(request_value(request, &option_repeat, "1"), "1") != 0 ||
           request_switch(request, &option_allow_multiple_runs, false);
}

static struct error *collect_as_rank(const struct request *request, struct console *console,
                                     const struct collect_outlet *outlet, struct rank self,
                                     const char *picked) {
    uint32_t first = rank_list_next(picked, 0);
    struct error *error = NULL;
    if (self.job_size && first >= self.job_size)
        error = error_hint(error_new(ERROR_USAGE, "-ranks %s names no rank of this job", picked),
                           "its ranks are 0 to %u", self.job_size - 1);
    else if (rank_list_next(picked, self.number) != self.number)
        return request->target_argv
                   ? target_replace_us(request->target_argv,
                                       request_value(request, &option_app_working_dir, NULL))
                   : NULL;
    else if (self.job_size == 1)
        return collect_here(request, console, outlet);
    else if (runs_again(request))
        error = error_hint(error_new(ERROR_USAGE, "a rank cannot run its program more than once"),
                           "put `attune collect` with that option before the launcher");
    else
        error = job_collect_part(request, console, outlet, self, picked);
    /* Most errors are those of every rank, and a launcher ends the job on the first. */
    if (error && self.number != (first < self.job_size ? first : 0))
        sleep(1);
    return error;
}

struct error *job_collect(const struct request *request, struct console *console,
                          const struct collect_outlet *outlet) {
    const char *picked = request_value(request, &option_ranks, "all");
    if (strcmp(picked, "all") == 0)
        picked = NULL;
    else if (!rank_list_is_valid(picked))
        return error_hint(error_new(ERROR_USAGE, "-ranks cannot be '%s'", picked),
                          "give numbers and ranges, such as 0,4-7");
    char *const *argv = request->target_argv;
    bool starts_launcher = argv && launcher_is_named(argv[0]);
    struct rank self;
    if (rank_of_self(&self) && !(starts_launcher && self.job_size == 1))
        return collect_as_rank(request, console, outlet, self, picked);

    AUTO(launch) struct launch launch = {0};
    if (starts_launcher)
        launch_read(argv, request_value(request, &option_app_working_dir, NULL), &launch);
    if ((picked || launch.may_leave_host) && launch.programs.count > 0 && !runs_again(request) &&
        !request_switch(request, &option_analyze_system, false))
        return job_collect_through(request, console, &launch);
    if (picked)
        return error_hint(error_new(ERROR_USAGE, "-ranks finds no ranks to pick from here"),
                          UNDER_ATTUNE_HINT);
    if (launch.may_leave_host)
        console->message(console, MESSAGE_WARNING,
                         "only ranks that the launcher itself starts on this host are recorded",
                         UNDER_ATTUNE_HINT);
    return collect_here(request, console, outlet);
}
