#include "trace/reader.h"

#include "trace/lane.h"

enum {
    CHUNK_EVENTS = 4096,
    PREFETCH_BYTES = 2048, /* Another core wrote the events. */
    LONG_STRETCHES = 64,   /* Events that make up for the cost of offering them unmerged. */
    SCAN_PACING = 20,      /* Looking for new streams takes at most this share of the time. */
    SMALLEST_BATCH = 2 << 10,
    BRIEF_BATCH = 64 << 10,
    LARGEST_BATCH = 384 << 10,
    BUFFERS_PER_LANE = 5, /* Two batches, each with raw bytes, values and half as much in events. */
};

/* While other streams have events, an idle one is asked this often. Otherwise at every call. */
static const int64_t poll_ns = 2 * SX_MILLISECOND_NS;
static const int64_t rescan_ns = 200 * SX_MILLISECOND_NS;

/* A lane's next time above its number, so that one comparison also settles ties. */
typedef __int128_t merge_key;

typedef struct source {
    sx_placed_trace placed;
    sx_streams streams;
    SX_VEC(sx_lane *) lanes; /* One for each stream. */
    sx_reached restored;
    bool sealed;
    bool interrupted; /* Restored, but what it sent meanwhile cannot be read again. */
} source;

struct sx_reader {
    sx_reader_options options;
    sx_lane_setting setting;
    SX_VEC(source) sources;
    SX_VEC(sx_lane *) lanes;
    /* A tournament tree: the overall winner at 0, and the loser of each match at 1 and up. */
    SX_VEC(merge_key) tree;
    bool started;
    bool live;
    bool starved; /* The last chunk had no events. */
    int64_t polled_ns;
    int64_t next_scan_ns;
    bool just_taken; /* The last chunk was of stretches, so the next event needs the merge. */
    size_t backoff;  /* How many events to merge before the next offer. */
    sx_stretches stretches;
    const sx_event *events[CHUNK_EVENTS];
};

static merge_key key_at(int64_t time_ns, uint32_t lane)
{
    return (merge_key)((__uint128_t)(uint64_t)time_ns << 64 | lane);
}

static uint32_t lane_of(merge_key key)
{
    return (uint32_t)key;
}

/* A lane that has been idle since `quiet_ns` holds nothing up. */
static merge_key key_of(const sx_reader *reader, uint32_t index, int64_t quiet_ns)
{
    const sx_lane *lane = reader->lanes.items[index];
    if (lane->state == SX_LANE_ENDED ||
        (lane->state == SX_LANE_IDLE && lane->since_ns <= quiet_ns)) {
        return key_at(INT64_MAX, index) + ((merge_key)1 << 32);
    }
    return key_at(lane->state == SX_LANE_READY ? lane->at->time_ns : lane->horizon_ns, index);
}

/* Plays the matches below a node and returns their winner. Lane i is leaf count + i. */
static merge_key play(sx_reader *reader, size_t node, int64_t quiet_ns)
{
    if (node >= reader->lanes.count) {
        return key_of(reader, (uint32_t)(node - reader->lanes.count), quiet_ns);
    }
    merge_key left = play(reader, 2 * node, quiet_ns);
    merge_key right = play(reader, 2 * node + 1, quiet_ns);
    reader->tree.items[node] = SX_MAX(left, right);
    return SX_MIN(left, right);
}

/* The last winner has a new key: plays its way up again, and returns the new winner. */
static inline merge_key replay(merge_key *tree, size_t count, merge_key key)
{
    for (size_t node = (count + lane_of(key)) / 2; node > 0; node /= 2) {
        merge_key other = tree[node];
        tree[node] = SX_MAX(key, other);
        key = SX_MIN(key, other);
    }
    return key;
}

static sx_status find_streams(sx_reader *reader, source *from, sx_error *err)
{
    sx_trace *trace = from->placed.trace;
    sx_read_options options = reader->options.read;
    options.resources = sx_resources_share(&options.resources, 70);
    sx_status status = trace->format->streams(trace, &options, &from->streams, err);
    size_t count = from->streams.count;
    bool room = SX_VEC_RESERVE(&from->lanes, count) &&
                SX_VEC_RESERVE(&reader->lanes, reader->lanes.count + count);
    for (size_t i = from->lanes.count; i < count; i++) {
        sx_lane *lane = sx_lane_create(from->streams.items[i], from->placed, &reader->setting);
        room = room && lane;
        if (room) {
            from->lanes.items[from->lanes.count++] = lane;
            reader->lanes.items[reader->lanes.count++] = lane;
        } else if (lane) {
            sx_lane_free(lane);
        }
    }
    from->streams.count = from->lanes.count;
    SX_ALLOC(room && SX_VEC_EXTEND(&reader->tree, reader->lanes.count));
    return status;
}

static void wait_for_lanes(const sx_reader *reader)
{
    SX_VEC_EACH(lane, &reader->lanes) {
        sx_pool_wait(reader->setting.pool, &(*lane)->task);
    }
}

sx_status sx_reader_add(sx_reader *reader, sx_placed_trace trace, sx_error *err)
{
    wait_for_lanes(reader);
    SX_ALLOC(SX_VEC_PUSH(&reader->sources, (source){.placed = trace}));
    reader->live = reader->live || trace.trace->live;
    reader->options.lateness_ns = SX_MAX(reader->options.lateness_ns, trace.trace->lateness_ns);
    reader->started = false;
    SX_TRY(find_streams(reader, &reader->sources.items[reader->sources.count - 1], err));
    size_t lanes = SX_MAX(reader->lanes.count, (size_t)(reader->live ? 8 : 1));
    size_t bytes = reader->options.read.resources.memory / 4 / BUFFERS_PER_LANE / lanes;
    size_t largest = reader->options.brief ? BRIEF_BATCH : LARGEST_BATCH;
    reader->setting.batch_bytes = SX_MIN(SX_MAX(bytes, (size_t)SMALLEST_BATCH), largest);
    return SX_OK;
}

sx_status sx_reader_open(const sx_placed_trace *traces, size_t count,
                         const sx_reader_options *options, sx_reader **out, sx_error *err)
{
    SX_ALLOC(*out = calloc(1, sizeof **out));
    (*out)->options = *options;
    (*out)->setting = (sx_lane_setting){
        .pool = options->read.resources.pool,
        .notes = options->notes,
        .reached_ns = INT64_MIN,
    };
    sx_status status = SX_OK;
    for (size_t i = 0; i < count && status == SX_OK; i++) {
        status = sx_reader_add(*out, traces[i], err);
    }
    if (status != SX_OK) {
        sx_reader_close(*out);
        *out = NULL;
    }
    return status;
}

void sx_reader_close(sx_reader *reader)
{
    if (!reader) {
        return;
    }
    /* Streams of one trace may share state, so none is closed while another is being read. */
    wait_for_lanes(reader);
    SX_VEC_EACH(lane, &reader->lanes) {
        sx_lane_free(*lane);
    }
    SX_VEC_EACH(from, &reader->sources) {
        SX_VEC_FREE(&from->streams);
        SX_VEC_FREE(&from->lanes);
    }
    SX_VEC_FREE(&reader->sources);
    SX_VEC_FREE(&reader->lanes);
    SX_VEC_FREE(&reader->tree);
    SX_VEC_FREE(&reader->setting.gaps);
    sx_arena_free(&reader->setting.gap_texts);
    free(reader);
}

/* Asks live traces for new streams, and idle streams for more. */
static sx_status poll_sources(sx_reader *reader, bool *more_streams, sx_error *err)
{
    int64_t now_ns = sx_now_ns();
    bool rescan = now_ns >= reader->next_scan_ns;
    SX_VEC_EACH(from, &reader->sources) {
        const sx_trace *trace = from->placed.trace;
        if (trace->live && !trace->once && !from->sealed) {
            from->sealed = trace->sealed;
            *more_streams = true;
            SX_TRY(rescan || from->sealed ? find_streams(reader, from, err) : SX_OK);
        }
    }
    if (rescan) {
        reader->next_scan_ns = now_ns + SX_MAX(rescan_ns, (sx_now_ns() - now_ns) * SCAN_PACING);
    }
    bool poll = sx_is_due(&reader->polled_ns, poll_ns, now_ns) || reader->starved ||
                reader->lanes.count == 1;
    SX_VEC_EACH(each, &reader->lanes) {
        sx_lane *lane = *each;
        bool spent = lane->state == SX_LANE_READY && lane->at == lane->stop;
        if (spent || (poll && lane->state == SX_LANE_IDLE)) {
            SX_TRY(sx_lane_advance(lane, err));
        }
    }
    return SX_OK;
}

/* Whether some stream's events have waited out the lateness window. */
static bool is_overdue(const sx_reader *reader, int64_t since_ns)
{
    SX_VEC_EACH(lane, &reader->lanes) {
        if ((*lane)->state == SX_LANE_DORMANT ||
            ((*lane)->state == SX_LANE_READY && (*lane)->since_ns <= since_ns)) {
            return true;
        }
    }
    return false;
}

/* A stream that has not begun has no lane, but events wait for it as for any quiet one. */
static bool awaits_stream(const sx_reader *reader)
{
    bool expectant = false;
    for (size_t i = 0; reader->live && i < reader->sources.count; i++) {
        expectant = expectant || reader->sources.items[i].placed.trace->expectant;
    }
    if (!expectant) {
        return false;
    }
    int64_t quiet_ns = sx_now_ns() - reader->options.lateness_ns;
    SX_VEC_EACH(lane, &reader->lanes) {
        if ((*lane)->state == SX_LANE_READY && (*lane)->since_ns <= quiet_ns) {
            return false;
        }
    }
    return true;
}

/* Advances the winner until it has an event, is idle, or has ended like all the others. */
static sx_status settle(sx_reader *reader, int64_t quiet_ns, sx_error *err)
{
    for (merge_key *tree = reader->tree.items;;) {
        uint32_t index = lane_of(tree[0]);
        sx_lane *lane = reader->lanes.items[index];
        bool spent = lane->state == SX_LANE_READY && lane->at == lane->stop;
        if (!spent && lane->state != SX_LANE_DORMANT) {
            return SX_OK;
        }
        SX_TRY(sx_lane_advance(lane, err));
        tree[0] = replay(tree, reader->lanes.count, key_of(reader, index, quiet_ns));
    }
}

/*
 * Takes events until the winner has none at hand. Its batch is not touched before the next call,
 * so the events that were taken stay valid.
 */
static size_t merge(sx_reader *reader, size_t most)
{
    merge_key *tree = reader->tree.items;
    sx_lane **lanes = reader->lanes.items;
    size_t lane_count = reader->lanes.count;
    merge_key key = tree[0];
    size_t count = 0;
    for (sx_lane *lane; count < most && (lane = lanes[lane_of(key)])->state == SX_LANE_READY;) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the batch. */
        __builtin_prefetch((const void *)((uintptr_t)lane->at + PREFETCH_BYTES));
        reader->events[count++] = lane->at++;
        if (SX_UNLIKELY(lane->at == lane->stop)) {
            break;
        }
        key = replay(tree, lane_count, key_at(lane->at->time_ns, lane_of(key)));
    }
    tree[0] = key;
    return count;
}

/*
 * All that is sure to come before any event that is not at hand. Each lane keeps its last event, so
 * that it is the merge which finds a lane spent. False if there is nothing, or too much to track.
 */
static bool find_stretches(sx_reader *reader)
{
    sx_stretches *stretches = &reader->stretches;
    stretches->count = 0;
    merge_key limit = key_at(INT64_MAX, UINT32_MAX);
    for (uint32_t i = 0; i < reader->lanes.count; i++) {
        const sx_lane *lane = reader->lanes.items[i];
        uint32_t place = (uint32_t)stretches->count;
        if (lane->state == SX_LANE_READY) {
            if (place == SX_MAX_STRETCHES || lane->current->reversals > 0) {
                return false;
            }
            stretches->of[stretches->count++] = (sx_stretch){lane->at, lane->stop - 1};
            limit = SX_MIN(limit, key_at(lane->stop[-1].time_ns, place));
        } else if (lane->state != SX_LANE_ENDED) {
            limit = SX_MIN(limit, key_at(sx_time_sub(lane->horizon_ns, 1), 0));
        }
    }
    sx_stretches_end_before(stretches, lane_of(limit), (int64_t)(limit >> 64));
    return sx_stretches_size(stretches) > 0;
}

/* Gives the number of events that were taken, and moves the lanes past them. */
static size_t offer_stretches(sx_reader *reader)
{
    const sx_reader_options *options = &reader->options;
    sx_stretches *stretches = &reader->stretches;
    const sx_lane *winner = reader->lanes.items[lane_of(reader->tree.items[0])];
    if (winner->state != SX_LANE_READY || winner->at->time_ns < reader->setting.reached_ns ||
        !find_stretches(reader) || !options->take_stretches(options->user, stretches)) {
        return 0;
    }
    const sx_stretch *taken = stretches->of;
    SX_VEC_EACH(lane, &reader->lanes) {
        if ((*lane)->state == SX_LANE_READY) {
            (*lane)->at = taken++->end;
        }
    }
    reader->tree.items[0] = play(reader, 1, INT64_MIN);
    reader->setting.reached_ns = stretches->of[sx_stretches_last(stretches)].end[-1].time_ns;
    return sx_stretches_size(stretches);
}

static void count_late_events(sx_reader *reader, size_t count)
{
    size_t late = 0;
    while (late < count && reader->events[late]->time_ns < reader->setting.reached_ns) {
        late++;
    }
    if (late > 0) {
        sx_notes_add(reader->setting.notes, "late_events", late,
                     "%s: events came after later ones had been analysed, and were given the time "
                     "then reached; a longer --lateness waits for them",
                     reader->events[0]->projection->event_class->trace->path);
    }
}

/* Each gap lasts until the first event after it. */
static sx_status tell_interruptions(sx_reader *reader, int64_t until_ns, sx_error *err)
{
    SX_VEC_EACH(from, &reader->sources) {
        if (!from->interrupted) {
            continue;
        }
        from->interrupted = false;
        SX_AUTO_BUF sx_buf message = {0};
        sx_buf_printf(&message,
                      "%s: what it sent while nothing was listening, or after the last "
                      "checkpoint, cannot be read again",
                      from->placed.trace->path);
        int64_t start_ns = sx_time_add(from->restored.range.end, from->placed.offset_ns);
        sx_incident gap = {
            "interruptions", sx_buf_string(&message),    1, true, {start_ns, until_ns},
            SX_NO_CPU,       .trace = from->placed.trace};
        SX_TRY(sx_lane_setting_tell(&reader->setting, gap, 0, err));
    }
    return SX_OK;
}

static sx_status prepare(sx_reader *reader, bool *more_streams, sx_error *err)
{
    SX_TRY(reader->live ? poll_sources(reader, more_streams, err) : SX_OK);
    if (reader->lanes.count == 0) {
        return SX_OK;
    }
    if (!reader->started) {
        SX_VEC_EACH(lane, &reader->lanes) {
            if ((*lane)->state == SX_LANE_DORMANT && !(*lane)->stream->has_start) {
                sx_lane_prefetch(*lane);
            }
        }
    }
    if (reader->live || !reader->started) {
        reader->tree.items[0] = play(reader, 1, INT64_MIN);
    }
    reader->started = true;
    SX_TRY(settle(reader, INT64_MIN, err));
    int64_t quiet_ns = sx_now_ns() - reader->options.lateness_ns;
    if (reader->live && is_overdue(reader, quiet_ns)) {
        reader->tree.items[0] = play(reader, 1, quiet_ns);
        return settle(reader, quiet_ns, err);
    }
    return SX_OK;
}

static sx_flow flow_without_events(const sx_reader *reader, bool more_streams)
{
    SX_VEC_EACH(lane, &reader->lanes) {
        if ((*lane)->state != SX_LANE_ENDED) {
            return SX_FLOW_IDLE;
        }
    }
    return more_streams ? SX_FLOW_IDLE : SX_FLOW_END;
}

static bool may_offer(const sx_reader *reader, size_t most)
{
    bool interrupted = false;
    for (size_t i = 0; reader->live && i < reader->sources.count; i++) {
        interrupted = interrupted || reader->sources.items[i].interrupted;
    }
    return reader->options.take_stretches && most == SIZE_MAX && !reader->just_taken &&
           reader->setting.gaps.count == 0 && !interrupted;
}

/* Each offer that comes to little doubles the number of events that are merged before the next. */
static sx_status fill_chunk(sx_reader *reader, size_t most, sx_chunk *out, sx_error *err)
{
    bool offers = may_offer(reader, most);
    if (offers) {
        out->count = offer_stretches(reader);
        bool paid = out->count >= LONG_STRETCHES;
        reader->backoff = paid ? 1 : SX_MIN(2 * reader->backoff + 1, (size_t)CHUNK_EVENTS);
    }
    most = offers || reader->just_taken ? SX_MIN(most, reader->backoff) : most;
    reader->just_taken = out->count > 0;
    if (reader->just_taken) {
        out->taken = &reader->stretches;
        return SX_OK;
    }
    out->count = merge(reader, SX_MIN(most, (size_t)CHUNK_EVENTS));
    if (out->count == 0) {
        return SX_OK;
    }
    if (reader->live) {
        count_late_events(reader, out->count);
        SX_TRY(tell_interruptions(reader, reader->events[0]->time_ns, err));
    }
    int64_t *reached_ns = &reader->setting.reached_ns;
    *reached_ns = SX_MAX(*reached_ns, reader->events[out->count - 1]->time_ns);
    return SX_OK;
}

sx_status sx_reader_next(sx_reader *reader, size_t most, sx_chunk *out, sx_error *err)
{
    sx_lane_setting *setting = &reader->setting;
    setting->gaps.count = 0;
    sx_arena_reset(&setting->gap_texts);
    bool more_streams = false;
    SX_TRY(sx_resources_check(&reader->options.read.resources, err));
    SX_TRY(prepare(reader, &more_streams, err));
    *out = (sx_chunk){.events = reader->events};
    bool flows = reader->lanes.count > 0 && !awaits_stream(reader);
    SX_TRY(flows ? fill_chunk(reader, most, out, err) : SX_OK);
    reader->starved = out->count == 0;
    out->gaps = setting->gaps.items;
    out->gap_count = setting->gaps.count;
    out->flow = out->count > 0 ? SX_FLOW_MORE : flow_without_events(reader, more_streams);
    /* Ctrl-C also ends the program that feeds a pipe, which must not pass for the trace's end. */
    return sx_resources_check(&reader->options.read.resources, err);
}

int64_t sx_reader_time(const sx_reader *reader)
{
    return reader->setting.reached_ns;
}

bool sx_reader_is_waiting(const sx_reader *reader)
{
    return is_overdue(reader, INT64_MAX);
}

sx_status sx_reader_consume(sx_reader *reader, sx_error *err)
{
    SX_VEC_EACH(lane, &reader->lanes) {
        SX_TRY((*lane)->placed.trace->once ? SX_OK : sx_lane_consume(*lane, err));
    }
    return SX_OK;
}

size_t sx_reader_stream_count(const sx_reader *reader)
{
    return reader->lanes.count;
}

sx_reached sx_reader_reached(const sx_reader *reader, size_t trace)
{
    const source *from = &reader->sources.items[trace];
    sx_reached total = from->restored;
    SX_VEC_EACH(lane, &from->lanes) {
        sx_lane_add_reached(*lane, &total);
    }
    return total;
}

static void put_reached(sx_reached reached, sx_buf *out)
{
    sx_buf_uint(out, reached.events);
    sx_buf_int(out, reached.range.start);
    sx_buf_int(out, reached.range.end);
}

void sx_reader_save_single(const char *stream, sx_text position, sx_buf *out)
{
    SX_AUTO_BUF sx_buf place = {0};
    sx_lane_put_place(position, 0, 0, &place);
    put_reached((sx_reached){0}, out);
    sx_buf_uint(out, 1);
    sx_buf_blob(out, sx_text_of(stream));
    sx_buf_blob(out, sx_buf_text(&place));
    out->failed = out->failed || place.failed;
}

void sx_reader_save(const sx_reader *reader, size_t trace, sx_buf *out)
{
    const source *from = &reader->sources.items[trace];
    put_reached(sx_reader_reached(reader, trace), out);
    sx_buf_uint(out, from->lanes.count);
    SX_AUTO_BUF sx_buf place = {0};
    SX_VEC_EACH(lane, &from->lanes) {
        place.size = 0;
        sx_lane_save(*lane, &place);
        sx_buf_blob(out, sx_text_of((*lane)->stream->name));
        sx_buf_blob(out, sx_buf_text(&place));
    }
    out->failed = out->failed || place.failed;
}

/* Streams nearly always keep their order, so the search starts at the saved one's own index. */
static sx_lane *find_lane(const source *from, size_t index, sx_text name)
{
    for (size_t i = 0; i < from->lanes.count; i++) {
        sx_lane *lane = from->lanes.items[(index + i) % from->lanes.count];
        if (sx_text_is(name, lane->stream->name)) {
            return lane;
        }
    }
    return NULL;
}

sx_status sx_reader_restore(sx_reader *reader, size_t trace, sx_cursor *in, sx_error *err)
{
    source *from = &reader->sources.items[trace];
    from->restored.events = sx_cursor_uint(in);
    from->restored.range.start = sx_cursor_int(in);
    from->restored.range.end = sx_cursor_int(in);
    if (from->restored.events > 0) {
        from->interrupted = from->placed.trace->once;
        int64_t end_ns = sx_time_add(from->restored.range.end, from->placed.offset_ns);
        reader->setting.reached_ns = SX_MAX(reader->setting.reached_ns, end_ns);
    }
    size_t count = sx_cursor_count(in);
    for (size_t i = 0; i < count && !in->failed; i++) {
        sx_lane *lane = find_lane(from, i, sx_cursor_blob(in));
        sx_cursor place = sx_cursor_of(sx_cursor_blob(in));
        if (lane && !in->failed && !from->placed.trace->once) {
            SX_TRY(sx_lane_restore(lane, &place, err));
        }
    }
    if (in->failed) {
        return sx_fail(err, SX_ECORRUPT, "%s: a saved position is damaged",
                       from->placed.trace->path);
    }
    return SX_OK;
}
