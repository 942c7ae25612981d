/* Parsing a whole text in chunks on the pool, with the same result as parsing it in one piece. */
#ifndef SX_TRACE_TEXT_CHUNKS_H
#define SX_TRACE_TEXT_CHUNKS_H
#include "trace/text/emitter.h"

/* Gets what each chunk gave, its events sorted, in the order of the text and one at a time. */
typedef sx_status (*sx_chunk_sink)(void *user, sx_emitter *emitter, sx_error *err);

sx_status sx_text_parse_chunks(const sx_text_source *source, sx_log_table *table,
                               const sx_read_options *options, sx_chunk_sink sink, void *user,
                               sx_error *err);

#endif
