/* The trace server: the Trace Server Protocol over HTTP, as docs/server.md describes it. */
#ifndef SX_SERVER_SERVER_H
#define SX_SERVER_SERVER_H
#include "api/context.h"
#include "base/embedded.h"

typedef struct sx_server sx_server;

/* What these point to outlives the server. */
typedef struct sx_server_options {
    const char *host; /* An address or a name. NULL for 127.0.0.1 and ::1. */
    uint16_t port;    /* 0 for any that is free. */
    sx_strings roots; /* If there are any, clients may name only paths below them. */
    sx_strings origins;
    const char *token;
    const char *data;              /* The folder for what survives a restart. NULL keeps nothing. */
    const sx_embedded_file *pages; /* Optional: served at /NAME, and index.html at /. */
    /*
     * Prepared by sx_context_prepare. Its sources, if it has any, are opened at once as an
     * experiment. Its maps, analyses, symbols and cache also serve those that clients open.
     */
    const sx_request *request;
} sx_server_options;

/* Listens, and answers on threads of its own. An experiment's store is built meanwhile. */
sx_status sx_server_start(const sx_context *context, const sx_server_options *options,
                          sx_server **out, sx_error *err);
/* As "http://localhost:8080/", without any token. It lives as long as the server. */
const char *sx_server_url(const sx_server *server);
/* Accepts NULL. Cancels builds, queries and commands, and waits for them. */
void sx_server_stop(sx_server *server);

#endif
