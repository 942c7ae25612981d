/* Checks parameters against a JSON Schema. */
#ifndef SX_API_SCHEMA_H
#define SX_API_SCHEMA_H
#include "base/value.h"

/*
 * Knows type, enum, minimum, maximum, items, properties, required and additionalProperties.
 * SX_EINVAL names the parameter that does not fit.
 */
sx_status sx_schema_check(sx_value parameters, sx_value schema, sx_error *err);

#endif
