#include "analysis/system/context.h"

#include "base/memory.h"

#include <fnmatch.h>

/* The first match counts. An interrupt's entry is none of them: on the way out, it may run soft
 * interrupts or the scheduler. */
static const struct {
    const char *pattern;
    struct context context;
} handlers[] = {
    {"handle_softirqs", {CPU_SOFT_INTERRUPT}},
    {"__do_softirq", {CPU_SOFT_INTERRUPT}},
    {"__softirqentry_text_start", {CPU_SOFT_INTERRUPT}},
    {"tasklet_hi_action", {CPU_SOFT_INTERRUPT, "HI"}},
    {"run_timer_softirq", {CPU_SOFT_INTERRUPT, "TIMER"}},
    {"net_tx_action", {CPU_SOFT_INTERRUPT, "NET_TX"}},
    {"net_rx_action", {CPU_SOFT_INTERRUPT, "NET_RX"}},
    {"blk_done_softirq", {CPU_SOFT_INTERRUPT, "BLOCK"}},
    {"irq_poll_softirq", {CPU_SOFT_INTERRUPT, "IRQ_POLL"}},
    {"tasklet_action", {CPU_SOFT_INTERRUPT, "TASKLET"}},
    {"sched_balance_softirq", {CPU_SOFT_INTERRUPT, "SCHED"}},
    {"run_rebalance_domains", {CPU_SOFT_INTERRUPT, "SCHED"}},
    {"hrtimer_run_softirq", {CPU_SOFT_INTERRUPT, "HRTIMER"}},
    {"rcu_core*", {CPU_SOFT_INTERRUPT, "RCU"}},
    {"rcu_process_callbacks", {CPU_SOFT_INTERRUPT, "RCU"}},
    {"__sysvec_apic_timer_interrupt", {CPU_INTERRUPT, "Local timer interrupts"}},
    {"smp_apic_timer_interrupt", {CPU_INTERRUPT, "Local timer interrupts"}},
    {"__sysvec_call_function*", {CPU_INTERRUPT, "Function call interrupts"}},
    {"smp_call_function*_interrupt", {CPU_INTERRUPT, "Function call interrupts"}},
    {"__sysvec_irq_work", {CPU_INTERRUPT, "IRQ work interrupts"}},
    {"__sysvec_*", {CPU_INTERRUPT}},
    {"__common_interrupt", {CPU_INTERRUPT}},
    {"do_IRQ", {CPU_INTERRUPT}},
    {"gic_handle_irq", {CPU_INTERRUPT}},
};

/* What entering the function means, whoever called it. CPU_KERNEL means no change. */
static struct context context_of_function(const struct profile *profile,
                                          const struct profile_function *function) {
    const struct profile_module *module = &profile->modules.items[function->module];
    if (module->role == ROLE_MARKER)
        return (struct context){module->marker == MARKER_KERNEL ? CPU_KERNEL
                                : module->marker == MARKER_USER || module->marker == MARKER_UNKNOWN
                                    ? CPU_USER
                                    : CPU_STATE_COUNT};
    if (module->kind != MODULE_KERNEL)
        return (struct context){CPU_USER};
    for (size_t i = 0; i < COUNT_OF(handlers); i++)
        if (fnmatch(handlers[i].pattern, profile_string(profile, function->name), 0) == 0)
            return handlers[i].context;
    return (struct context){CPU_KERNEL};
}

struct context *contexts_of_stacks(const struct profile *profile) {
    AUTO(free) struct context *entered = NEW_ARRAY(struct context, profile->functions.count);
    for (size_t i = 0; i < profile->functions.count; i++)
        entered[i] = context_of_function(profile, &profile->functions.items[i]);
    struct context *contexts = NEW_ARRAY(struct context, profile->stacks.count);
    for (size_t i = 1; i < profile->stacks.count; i++) {
        struct profile_stack stack = profile->stacks.items[i];
        struct context outer = contexts[stack.parent];
        struct context own = entered[profile_host_function(profile, stack.location)];
        bool is_interrupted = outer.state == CPU_INTERRUPT || outer.state == CPU_SOFT_INTERRUPT;
        contexts[i] = own.state == CPU_KERNEL && is_interrupted ? outer : own;
    }
    return contexts;
}
