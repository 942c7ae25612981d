/* Traces and experiments as the protocol describes them, from their records. */
#ifndef SX_SERVER_DESCRIPTIONS_H
#define SX_SERVER_DESCRIPTIONS_H
#include "server/exchange.h"

void sx_describe_trace(sx_exchange *exchange, sx_json_writer *json, sx_value record);
/* `session` is NULL for one that is closed. */
void sx_describe_experiment(sx_exchange *exchange, sx_json_writer *json, sx_value record,
                            sx_session *session);

#endif
