/* A growing array of any type. A zeroed one is empty. The macros evaluate `vec` more than once. */
#ifndef SX_BASE_VEC_H
#define SX_BASE_VEC_H
#include "base/error.h"

#include <stdlib.h>
#include <string.h>

#define SX_VEC(type)                                                                               \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count;                                                                              \
        size_t capacity;                                                                           \
    }

bool sx_vec_grow(void *address_of_items, size_t *capacity, size_t wanted, size_t item_size);

/* Makes room for `total` items. False when memory runs out. */
#define SX_VEC_RESERVE(vec, total)                                                                 \
    ((total) <= (vec)->capacity ||                                                                 \
     sx_vec_grow(&(vec)->items, &(vec)->capacity, (total), sizeof(__typeof__(*(vec)->items))))

/* Appends an item. False when memory runs out. */
#define SX_VEC_PUSH(vec, ...)                                                                      \
    (SX_VEC_RESERVE(vec, (vec)->count + 1) &&                                                      \
     ((vec)->items[(vec)->count] = (__VA_ARGS__), ++(vec)->count))

/* Grows to at least `total` items, the new ones zeroed. False when memory runs out. */
#define SX_VEC_EXTEND(vec, total)                                                                  \
    ((total) <= (vec)->count ||                                                                    \
     (SX_VEC_RESERVE(vec, total) &&                                                                \
      (memset((vec)->items + (vec)->count, 0,                                                      \
              ((total) - (vec)->count) * sizeof(__typeof__(*(vec)->items))),                       \
       (vec)->count = (total), true)))

#define SX_VEC_SORT(vec, compare)                                                                  \
    ((vec)->count > 1                                                                              \
         ? qsort((vec)->items, (vec)->count, sizeof(__typeof__(*(vec)->items)), compare)           \
         : (void)0)

/* `item` points at each in turn. The vector must not grow meanwhile. */
#define SX_VEC_EACH(item, vec)                                                                     \
    for (__typeof__ (&*(vec)->items)(item) = (vec)->items;                                         \
         (item) && (item) < (vec)->items + (vec)->count; (item)++)

#define SX_VEC_FREE(vec) (free((vec)->items), memset((vec), 0, sizeof *(vec)))
/* On a vector variable, whose first member is `items`: frees it when it leaves scope. */
#define SX_AUTO_VEC SX_AUTO_FREE

typedef SX_VEC(const char *) sx_strings;

#endif
