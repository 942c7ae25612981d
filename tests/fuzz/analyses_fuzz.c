/* Any facts go through every analysis, with a restart halfway, and then through every view. */
#include "fuzz/facts.h"
#include "fuzz/fuzz.h"
#include "fuzz/questions.h"

size_t fuzz_mutants = 40;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    sx_error *err = &(sx_error){0};
    fact_plan facts;
    sx_store *store;
    fact_plan_open(&facts, sx_cursor_of((sx_text){(const char *)data, size}));
    const char *part = fact_plan_path(&facts, "part");
    REQUIRE_OK(fact_plan_begin(&facts, part, err));
    REQUIRE_OK(sx_pipeline_run(&facts.plan, part, err));
    REQUIRE_OK(fact_plan_store(&facts, part, &store, err));
    ask_everything(store, true, size % 2);
    sx_store_free(store);
    fact_plan_close(&facts);
    return 0;
}
