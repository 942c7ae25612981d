/* The public API's structs, which begin with their size. */
#ifndef SX_API_OPTIONS_H
#define SX_API_OPTIONS_H
#include "base/error.h"

/* Copies one of any release into a zeroed one of this. False if it sets what this one lacks. */
bool sx_sized_copy(const void *given, void *ours, size_t our_size);
/* The same for a caller's options, which may be NULL. */
sx_status sx_options_take(const void *given, void *ours, size_t our_size, sx_error *err);

#endif
