/* The files of an archive, kept in an entry of the cache. */
#ifndef SX_INGEST_UNPACKED_H
#define SX_INGEST_UNPACKED_H
#include "base/file.h"
#include "base/notes.h"
#include "base/resources.h"
#include "trace/trace.h"

/*
 * Unpacks the source, unless the entry has its files just as they were written. Gives their folder,
 * and adds to `notes` what was skipped or damaged. Other processes may do the same meanwhile.
 */
sx_status sx_unpacked_ensure(const sx_source *source, uint64_t packed_bytes, const char *entry,
                             const sx_resources *resources, sx_notes *notes, sx_path *files,
                             sx_error *err);

#endif
