#include "trace/stretch.h"

static size_t size_of(sx_stretch stretch)
{
    return (size_t)(stretch.end - stretch.at);
}

void sx_stretches_end_before(sx_stretches *stretches, size_t stream, int64_t time_ns)
{
    for (size_t i = 0; i < stretches->count; i++) {
        sx_stretch *stretch = &stretches->of[i];
        for (const sx_event *low = stretch->at; low < stretch->end;) {
            const sx_event *middle = low + (stretch->end - low) / 2;
            if (middle->time_ns < time_ns || (middle->time_ns == time_ns && i <= stream)) {
                low = middle + 1;
            } else {
                stretch->end = middle;
            }
        }
    }
}

size_t sx_stretches_size(const sx_stretches *stretches)
{
    size_t size = 0;
    for (size_t i = 0; i < stretches->count; i++) {
        size += size_of(stretches->of[i]);
    }
    return size;
}

size_t sx_stretches_last(const sx_stretches *stretches)
{
    size_t last = 0;
    int64_t last_ns = INT64_MIN;
    for (size_t i = 0; i < stretches->count; i++) {
        sx_stretch stretch = stretches->of[i];
        if (size_of(stretch) > 0 && stretch.end[-1].time_ns >= last_ns) {
            last = i;
            last_ns = stretch.end[-1].time_ns;
        }
    }
    return last;
}

/*
 * Looks an equal share of the count ahead in each stretch. Before the earliest event seen, the
 * others have less than a share each, so that one and its forerunners are surely among the first.
 */
const sx_event *sx_stretches_skip(sx_stretches *stretches, size_t count)
{
    const sx_event *latest = NULL;
    while (count > 0) {
        size_t share = (uint32_t)(count - 1) / (uint32_t)stretches->count + 1;
        sx_stretch *chosen = stretches->of;
        const sx_event *earliest = NULL;
        for (sx_stretch *stretch = chosen, *end = chosen + stretches->count; stretch < end;
             stretch++) {
            size_t ahead = SX_MIN(share, size_of(*stretch));
            if (ahead > 0 && (!earliest || stretch->at[ahead - 1].time_ns < earliest->time_ns)) {
                chosen = stretch;
                earliest = &stretch->at[ahead - 1];
            }
        }
        count -= (size_t)(earliest + 1 - chosen->at);
        chosen->at = earliest + 1;
        latest = latest && latest->time_ns > earliest->time_ns ? latest : earliest;
    }
    return latest;
}
