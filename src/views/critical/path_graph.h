/*
 * A critical path as a time graph: a track for each thread or span name, and arrows between them.
 */
#ifndef SX_VIEWS_CRITICAL_PATH_GRAPH_H
#define SX_VIEWS_CRITICAL_PATH_GRAPH_H
#include "views/critical/critical.h"
#include "views/graph.h"

/* Only its name, texts, needs and styles. sx_path_graph_build gives one that can be looked at. */
extern const sx_graph sx_critical_graph;

/* It must not move once built, and is then immutable. A zeroed one is empty. */
typedef struct sx_path_graph {
    sx_graph graph;
    sx_critical_subject subject;
    sx_map tracks; /* Indexes, by the key of a step. */
} sx_path_graph;

/*
 * Adds a heading, and the tracks in order of their first step. Each look walks the path in its
 * range once. Of the steps within one pixel, it shows the longest.
 */
sx_status sx_path_graph_build(const sx_store *store, const sx_critical_subject *subject,
                              sx_path_graph *out, sx_tracks *tracks, sx_error *err);
void sx_path_graph_free(sx_path_graph *graph);

#endif
