/* Parses metadata, and aborts if the model breaks a promise that a decoder relies on. */
#ifndef SX_TEST_FUZZ_CTF_METADATA_H
#define SX_TEST_FUZZ_CTF_METADATA_H
#include "formats/ctf/metadata/model.h"
#include "fuzz/require.h"

/* `saved` tells, by register, whether an earlier field saves into it. */
static inline void check_field(const sx_ctf_metadata *model, const sx_ctf_field *field, bool *saved,
                               int depth)
{
    if (!field) {
        return;
    }
    bool has_bits = field->kind <= SX_CTF_FLOAT && field->kind != SX_CTF_VARINT;
    bool selects = field->kind == SX_CTF_VARIANT || field->kind == SX_CTF_OPTIONAL;
    bool wraps = field->kind == SX_CTF_ARRAY || field->kind == SX_CTF_OPTIONAL ||
                 field->kind == SX_CTF_PADDED;
    require(depth <= SX_CTF_MAX_DEPTH && __builtin_popcount(field->alignment) == 1);
    require(!has_bits || (field->bits >= 1 && field->bits <= 64));
    require(field->save < model->register_count && field->load < model->register_count);
    require(field->load ? saved[field->load] : !selects);
    require(field->witness < model->register_count);
    require(!field->element == !wraps);
    saved[field->save] = true;
    check_field(model, field->element, saved, depth + 1);
    for (size_t i = 0; i < field->member_count; i++) {
        require(field->members[i].name && field->members[i].field);
        check_field(model, field->members[i].field, saved, depth + 1);
    }
}

static inline void check_model(const sx_ctf_metadata *model)
{
    SX_AUTO_FREE bool *saved = calloc(model->register_count, sizeof *saved);
    require(saved);
    check_field(model, model->packet_header, saved, 0);
    for (size_t i = 0; i < model->stream_count; i++) {
        const sx_ctf_stream_class *stream = &model->streams[i];
        require(!stream->clock || stream->clock->offset_cycles < stream->clock->frequency);
        check_field(model, stream->packet_context, saved, 0);
        check_field(model, stream->event_header, saved, 0);
        check_field(model, stream->event_context, saved, 0);
        for (size_t k = 0; k < stream->event_count; k++) {
            require(k == 0 || stream->events[k - 1].id < stream->events[k].id);
            check_field(model, stream->events[k].context, saved, 0);
            check_field(model, stream->events[k].payload, saved, 0);
        }
    }
}

static inline void check_metadata(sx_text bytes)
{
    for (int live = 0; live <= 1; live++) {
        sx_ctf_metadata *model = NULL;
        sx_error error;
        if (sx_ctf_metadata_parse(bytes, "fuzz", live, &model, &error) == SX_OK && model) {
            check_model(model);
        }
        sx_ctf_metadata_free(model);
    }
}

#endif
