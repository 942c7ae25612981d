/* The input is "METHOD PATH", a line feed, and a body. Every reply must be a file or JSON. */
#include "base/file.h"
#include "base/json_read.h"
#include "fuzz/fuzz.h"
#include "support/asked.h"

static test_server server;

static void stop(void)
{
    test_server_stop(&server);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!server.server) {
        test_server_prepare(&server);
        test_server_start(&server,
                          "[{\"ph\":\"X\",\"pid\":1,\"tid\":2,\"name\":\"f\",\"ts\":1,\"dur\":9},"
                          "{\"ph\":\"X\",\"pid\":1,\"tid\":2,\"name\":\"g\",\"ts\":2,\"dur\":3}]",
                          NULL);
        atexit(stop);
    }
    SX_AUTO_ARENA sx_arena arena = {0};
    sx_text body = {(const char *)data, size};
    sx_text method = SX_LITERAL("");
    sx_text path = SX_LITERAL("");
    sx_text_next(&body, ' ', &method);
    sx_text_next(&body, '\n', &path);
    const char *verb = sx_arena_copy(&arena, method.data, method.size);
    /* Later inputs would find no experiment. */
    if (strcmp(verb, "DELETE") == 0 && !memmem(path.data, path.size, "@/o", 3)) {
        return 0;
    }
    test_server_ask(&server, verb, sx_arena_printf(&arena, "/tsp/api/%.*s", SX_TEXT_ARG(path)),
                    body);
    sx_value reply;
    if (server.reply.file.type) {
        sx_file_close(&server.reply.file.fd);
    } else if (strcmp(verb, "OPTIONS") != 0 &&
               sx_json_parse(sx_buf_text(&server.reply.body), &arena, &reply, NULL) != SX_OK) {
        abort();
    }
    return 0;
}
