/* The views of counters, memory and call sites. */
#ifndef SX_VIEWS_MEASURES_MEASURES_H
#define SX_VIEWS_MEASURES_MEASURES_H
#include "analyses/series/series.h"
#include "views/flame.h"
#include "views/graph.h"

extern const sx_table sx_counters_table;
extern const sx_graph sx_counters_graph;

extern const sx_table sx_memory_table;
extern const sx_graph sx_memory_graph;
extern const sx_table sx_leaks_table;
/* An sx_flame_source: the bytes that were never freed. Its levels are pool, pid and tid. */
sx_status sx_leak_stacks(const sx_store *store, const sx_query *query, sx_stack_visitor visit,
                         void *user, sx_error *err);

extern const sx_table sx_callsites_table;

#endif
