/* Idle states and frequencies. The writer holds what is open, so there is nothing to save. */
#include "analyses/cpus/cpus.h"

const sx_family sx_cpus_family = {"cpus", 1, SX_FAMILY_LISTED | SX_FAMILY_SUMMARIES, 0};

sx_attr sx_cpu_make_attr(sx_run *run, int64_t cpu, const char *aspect)
{
    sx_attr root = sx_writer_family(run->writer, &sx_cpus_family);
    sx_attr parent = sx_writer_child_int(run->writer, root, cpu);
    return sx_writer_child(run->writer, parent, sx_text_of(aspect));
}

typedef struct cpu_attrs {
    sx_attr idle_state;
    sx_attr frequency;
} cpu_attrs;

typedef struct power {
    sx_run *run;
    SX_VEC(cpu_attrs) cpus;
} power;

static void on_change(void *state, const sx_fact *fact)
{
    power *self = state;
    int32_t cpu = sx_fact_cpu(fact);
    if (cpu == SX_NO_CPU ||
        !sx_run_allocated(self->run, SX_VEC_EXTEND(&self->cpus, (size_t)cpu + 1))) {
        return;
    }
    cpu_attrs *attrs = &self->cpus.items[cpu];
    bool idle = fact->kind == SX_FACT_CPU_IDLE;
    sx_attr attr = idle ? sx_cpu_attr(self->run, cpu, SX_CPU_IDLE_STATE, &attrs->idle_state)
                        : sx_cpu_attr(self->run, cpu, SX_CPU_FREQUENCY, &attrs->frequency);
    int64_t value = sx_value_int_or(fact->arg[idle ? SX_IDLE_STATE : SX_FREQUENCY_HERTZ], -1);
    sx_writer_set(self->run->writer, attr, fact->time_ns,
                  value < 0 ? SX_NO_DATUM : sx_datum_int(value));
}

static sx_status create(SX_UNUSED const sx_analysis *analysis, sx_run *run, void **state,
                        sx_error *err)
{
    static const sx_fact_handler handlers[SX_FACT_KIND_COUNT] = {
        [SX_FACT_CPU_IDLE] = on_change,
        [SX_FACT_CPU_FREQUENCY] = on_change,
    };
    power *self = *state = calloc(1, sizeof *self);
    SX_ALLOC(self);
    self->run = run;
    return sx_run_subscribe(run, handlers, self, err);
}

static void destroy(void *state)
{
    power *self = state;
    SX_VEC_FREE(&self->cpus);
    free(self);
}

const sx_analysis sx_power_analysis = {
    .name = "power",
    .version = 1,
    .create = create,
    .destroy = destroy,
};
