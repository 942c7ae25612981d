/* A plugin's commands and its signal handler, and the host's functions that a command calls. */
#include "api/plugin_adapters.h"
#include "base/json_write.h"

typedef struct adapter {
    sx_plugin_command given;
    const sx_context *context;
} adapter;

typedef struct running {
    sx_plugin_call call; /* First, so that the plugin's pointer leads here. */
    const sx_context *context;
    sx_invocation *invocation;
    sx_arena arena;
} running;

sx_plugin_value sx_host_parameter(sx_plugin_call *call, const char *name)
{
    running *self = (running *)call;
    sx_value value = sx_value_find(self->invocation->parameters, sx_text_of(name));
    sx_plugin_value out;
    if (!sx_value_for_plugin(value, &self->arena, &out)) {
        self->invocation->reply.failed = true;
        return (sx_plugin_value){0};
    }
    return out;
}

static sx_status check_cancel(const sx_invocation *invocation, sx_error *err)
{
    return invocation->cancel ? sx_fail(err, SX_ECANCELLED, "cancelled") : SX_OK;
}

sx_status sx_host_progress(sx_plugin_call *call, uint64_t done, uint64_t total, sx_error *err)
{
    sx_invocation *invocation = ((running *)call)->invocation;
    invocation->total = total;
    invocation->done = done;
    return check_cancel(invocation, err);
}

typedef struct reading {
    const sx_invocation *invocation;
    uint32_t indexes[SX_PLUGIN_MAX_FIELDS];
    size_t count;
    sx_plugin_row_visitor visit;
    void *user;
    sx_arena values;
} reading;

static sx_status put_row(void *user, const sx_value *cells, sx_error *err)
{
    reading *self = user;
    sx_plugin_value given[SX_PLUGIN_MAX_FIELDS];
    SX_TRY(check_cancel(self->invocation, err));
    sx_arena_reset(&self->values);
    for (size_t i = 0; i < self->count; i++) {
        SX_ALLOC(sx_value_for_plugin(cells[self->indexes[i]], &self->values, &given[i]));
    }
    return self->visit(self->user, given, err);
}

sx_status sx_host_read_table(sx_plugin_call *call, const char *table, const char *const *columns,
                             const char *filter, sx_plugin_row_visitor visit, void *user,
                             sx_error *err)
{
    const running *self = (running *)call;
    const sx_subject *subject = self->invocation->subject;
    if (!subject || !subject->store) {
        return sx_fail(err, SX_EINVAL, "call it under an experiment that is open");
    }
    const sx_table *found;
    SX_TRY(sx_context_table(self->context, table, &found, err));
    SX_TRY(sx_table_require(found, subject->store, err));
    sx_query query = SX_QUERY_ALL;
    query.filter = filter;
    reading rows = {.invocation = self->invocation, .visit = visit, .user = user};
    SX_TRY(sx_plugin_count_names(columns, &rows.count, err));
    SX_TRY(sx_table_locate(found, subject->store, &query, columns, rows.count, rows.indexes, err));
    sx_status status =
        sx_table_run(found, subject->store, &query, &(sx_row_sink){put_row, &rows}, err);
    sx_arena_free(&rows.values);
    return status;
}

static sx_status run_command(void *user, sx_invocation *invocation, sx_error *err)
{
    const adapter *command = user;
    const sx_subject *subject = invocation->subject;
    SX_AUTO_BUF sx_buf parameters = {0};
    sx_json_write_value(&parameters, invocation->parameters);
    sx_plugin_buffer reply = {&invocation->reply};
    running self = {
        .call = {sizeof self.call, sx_buf_string(&parameters), subject ? subject->uuid : NULL,
                 subject ? subject->name : NULL, &reply},
        .context = command->context,
        .invocation = invocation,
    };
    SX_ALLOC(!parameters.failed);
    sx_error said = {0};
    sx_status status = command->given.run(&self.call, &said);
    sx_arena_free(&self.arena);
    return sx_plugin_blame(command->given.name, status, &said, err);
}

sx_status sx_plugin_add_command(sx_context *context, const sx_plugin_command *given, sx_error *err)
{
    adapter *self = SX_NEW(&context->arena, adapter, 1);
    SX_ALLOC(self);
    sx_plugin_command *own = &self->given;
    self->context = context;
    SX_TRY(sx_plugin_copy(given, own, sizeof *own, "a command", err));
    SX_TRY(sx_plugin_check_name(own->name, "a command", err));
    if (!own->run || own->flags & ~(uint64_t)(SX_PLUGIN_NEEDS_EXPERIMENT | SX_PLUGIN_LENGTHY)) {
        return sx_fail(err, SX_EFORMAT, "the command '%s' has no handler, or an unknown flag",
                       own->name);
    }
    sx_command command = {
        .name = own->name,
        .summary = own->summary ? own->summary : own->name,
        .schema = own->schema,
        .needs_experiment = own->flags & SX_PLUGIN_NEEDS_EXPERIMENT,
        .lengthy = own->flags & SX_PLUGIN_LENGTHY,
        .run = run_command,
        .user = self,
    };
    return sx_commands_add(&context->commands, &command, err);
}

static void notify(void *user, sx_signal signal, const sx_subject *subject)
{
    static const sx_plugin_signal signals[] = {
        [SX_SIGNAL_OPENED] = SX_PLUGIN_OPENED,
        [SX_SIGNAL_INDEXED] = SX_PLUGIN_INDEXED,
        [SX_SIGNAL_CLOSED] = SX_PLUGIN_CLOSED,
    };
    ((const sx_plugin *)user)->signal(signals[signal], subject->uuid, subject->name);
}

sx_status sx_plugin_subscribe(sx_context *context, sx_plugin *plugin, sx_error *err)
{
    return sx_commands_subscribe(&context->commands, (sx_subscriber){notify, plugin}, err);
}
