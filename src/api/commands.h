/* Commands that a server's clients may call, and subscribers to what happens to its traces. */
#ifndef SX_API_COMMANDS_H
#define SX_API_COMMANDS_H
#include "api/schema.h"
#include "ingest/experiment.h"

/* An experiment as a command or a subscriber sees it. All of it is borrowed for the call. */
typedef struct sx_subject {
    const char *uuid;
    const char *name;
    sx_experiment *experiment; /* For sx_events_open and sx_experiment_traces. */
    const sx_store *store;     /* What there is of it so far; NULL for SX_SIGNAL_OPENED. */
} sx_subject;

/* One run of a command. Any thread may set `cancel`, and read `done` and `total`. */
typedef struct sx_invocation {
    sx_value parameters;       /* A record, which fits the command's schema. */
    const sx_subject *subject; /* NULL unless it was called under an experiment. */
    sx_buf reply;              /* The handler appends one JSON value, or nothing for null. */
    atomic_bool cancel;        /* The handler then returns SX_ECANCELLED soon. */
    _Atomic uint64_t done;     /* The handler's progress, in any unit. */
    _Atomic uint64_t total;
} sx_invocation;

typedef struct sx_command {
    const char *name; /* Letters, digits and `._-`. */
    const char *summary;
    const char *schema; /* For its parameters (api/schema.h), or NULL for any. */
    bool needs_experiment;
    bool lengthy; /* A call answers at once with a job, which the client polls and may cancel. */
    /* Called from any thread, several at once. SX_EINVAL blames the parameters. */
    sx_status (*run)(void *user, sx_invocation *invocation, sx_error *err);
    void *user;
} sx_command;

typedef enum sx_signal {
    SX_SIGNAL_OPENED,
    SX_SIGNAL_INDEXED, /* Its store is complete, whether it was built now or before. */
    SX_SIGNAL_CLOSED,
} sx_signal;

/* Called from any thread. One experiment's signals come in order, and one at a time. */
typedef struct sx_subscriber {
    void (*notify)(void *user, sx_signal signal, const sx_subject *subject);
    void *user;
} sx_subscriber;

typedef struct sx_known_command {
    sx_command command;
    sx_value schema; /* Parsed. */
} sx_known_command;

/* A zeroed one is empty. Fill it before serving; after that any number of threads may share it. */
typedef struct sx_commands {
    SX_VEC(sx_known_command) list;
    SX_VEC(sx_subscriber) subscribers;
    sx_arena arena;
} sx_commands;

/* Whether it is made of letters, digits and `._-`. Accepts NULL. */
bool sx_is_plain_name(const char *name);

/* Copies the command and its texts. SX_EINVAL for a bad or taken name, or a schema that is bad. */
sx_status sx_commands_add(sx_commands *commands, const sx_command *command, sx_error *err);
sx_status sx_commands_subscribe(sx_commands *commands, sx_subscriber subscriber, sx_error *err);
void sx_commands_free(sx_commands *commands);

/* SX_ENOTFOUND, with the nearest name, if there is none. */
sx_status sx_commands_find(const sx_commands *commands, const char *name,
                           const sx_known_command **out, sx_error *err);
/* SX_EINVAL names the parameter that does not fit the schema, or the lack of an experiment. */
sx_status sx_command_check(const sx_known_command *known, const sx_invocation *invocation,
                           sx_error *err);
/* Runs the handler. On success the reply is one JSON value; SX_ECORRUPT if it wrote other text. */
sx_status sx_command_run(const sx_known_command *known, sx_invocation *invocation, sx_error *err);
void sx_commands_signal(const sx_commands *commands, sx_signal signal, const sx_subject *subject);

#endif
