/* Runs the whole pipeline on a few events, and prints its tables for comparison. */
#ifndef SX_TEST_ANALYSED_H
#define SX_TEST_ANALYSED_H
#include "analyses/analysis.h"
#include "support/test.h"
#include "views/table.h"

/*
 * Analyses an array of events, written one a line as
 *
 *     100 enter tid=7 fn=main cpu=1 addr=0x10 text="two words" stack=[inner,outer]
 *
 * where `cpu` is also the event's CPU, and a line `200 !lost cpu=1` is a gap. `stream=1`, up to 3,
 * puts an event in a further trace of the same host. A first line `0 !env name=value` is what the
 * tracer says of itself. The map is YAML, and
 * may be NULL if a built-in one applies. The events are analysed twice, once straight through and
 * once restarting from a checkpoint after every few, and all tables must agree. The caller frees
 * the store.
 */
sx_store *test_analyse(const char *events, const char *map);
/* The same, with an added analysis. */
sx_store *test_analyse_with(const char *events, const char *map, const sx_analysis *extra);
/* Declares a pointer to a store, which is freed when it leaves scope. */
#define AUTO_STORE __attribute__((cleanup(test_free_store))) sx_store *
void test_free_store(sx_store **store);
/* Its text, for a map whose `when` an array cannot meet. */
const char *test_built_in_map(const char *name);

/*
 * The named columns ("tid,start,end") of a table's rows: cells between blanks, null as "-", a row a
 * line. NULL stands for all columns, and for no query. The text lives until the next call.
 */
const char *test_rows(const sx_store *store, const char *table, const char *columns,
                      const sx_query *query);
/* The same in the order of the `sort` columns. */
const char *test_sorted(const sx_store *store, const char *table, const char *columns,
                        const char *sort);

static inline const char *test_in_order(const sx_store *store, const char *table,
                                        const char *columns)
{
    return test_sorted(store, table, columns, columns);
}

/* Its flame graph's stacks that have weight, folded. `query` may be NULL. Lives as long. */
const char *test_folded(const sx_store *store, const sx_query *query);

/* Every table that the first store has, and its notes, are the same in the other. */
void test_assert_same_tables(const sx_store *store, const sx_store *other);

#endif
