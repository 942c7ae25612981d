#include "support/ctf_outline.h"

/* In these texts ' stands for a double quote and ^ for the record separator. Four lines. */
#define START                                                                                      \
    "^{'type':'preamble','version':2}\n"                                                           \
    "^{'type':'field-class-alias','name':'u8','field-class':\n"                                    \
    "  {'type':'fixed-length-unsigned-integer'," BYTE "}}\n"                                       \
    "^{'type':'data-stream-class'}\n"
#define BYTE "'length':8,'alignment':8,'byte-order':'little-endian'"
#define M(name, class) "{'name':'" name "','field-class':" class "}"
#define STRUCT(members) "{'type':'structure','member-classes':[" members "]}"
#define EVENT(members) "^{'type':'event-record-class','payload-field-class':" STRUCT(members) "}\n"
#define BLOB(location) "{'type':'dynamic-length-blob','length-field-location':" location "}"
#define OPTION(ranges, class) "{'selector-field-ranges':" ranges ",'field-class':" class "}"
#define VARIANT(name, options)                                                                     \
    "{'type':'variant','selector-field-location':{'path':['" name "']},'options':[" options "]}"
#define ROLE(role) "{'type':'fixed-length-unsigned-integer'," BYTE ",'roles':['" role "']}"

/* The latest result, freed by the next parse. */
static sx_ctf_metadata *model;

static void spell(const char *text, sx_buf *out)
{
    for (; *text; text++) {
        int byte = *text == '\'' ? '"' : *text;
        sx_buf_byte(out, byte == '^' ? '\x1e' : byte);
    }
}

static sx_status parse_bytes(sx_text bytes, bool live, sx_error *err)
{
    sx_ctf_metadata_free(model);
    return sx_ctf_metadata_parse(bytes, "metadata", live, &model, err);
}

static sx_status parse(const char *text, sx_error *err)
{
    SX_AUTO_BUF sx_buf bytes = {0};
    spell(text, &bytes);
    return parse_bytes(sx_buf_text(&bytes), false, err);
}

static const sx_ctf_field *payload(void)
{
    return model->streams[0].events[0].payload;
}

/* clang-format off */
TEST(every_kind_of_scalar_is_read)
{
    ASSERT_OK(parse(START EVENT(
        M("_a", "{'type':'fixed-length-signed-integer','length':3,'byte-order':'big-endian',"
                "'bit-order':'first-to-last','mappings':{'low':[[-4,-1],[2,2]]}}") ","
        M("b", "{'type':'fixed-length-boolean'," BYTE "}") ","
        M("c", "{'type':'fixed-length-bit-map'," BYTE ",'flags':{'top':[[6,7]]}}") ","
        M("d", "{'type':'fixed-length-floating-point-number','length':32,"
               "'byte-order':'big-endian'}") ","
        M("e", "{'type':'variable-length-unsigned-integer',"
               "'mappings':{'max':[[18446744073709551615,18446744073709551615]]}}") ","
        M("f", "{'type':'null-terminated-string','encoding':'utf-16le'}") ","
        M("g", "{'type':'static-length-string','length':4}") ","
        M("h", "{'type':'static-length-array','length':2,'element-field-class':'u8',"
               "'minimum-alignment':64}")), err));
    ASSERT_OUTLINE(payload(), "{_a:s3be~@1|low=-4..-1,2 b:bool8 c:bits8|top=6..7 d:f32be@1 "
                              "e:uleb|max=-1 f:string g:text[4] h:[2]u8}");
    assert_int_equal(payload()->members[5].field->encoding, SX_CTF_UTF16_LE);
    assert_int_equal(payload()->alignment, 64);
}

TEST(locations_are_absolute_or_relative_and_enter_the_open_array)
{
    ASSERT_OK(parse(START EVENT(
        M("n", "'u8'") ","
        M("list", "{'type':'static-length-array','length':2,'element-field-class':" STRUCT(
            M("n", "'u8'") ","
            M("a", BLOB("{'path':['n']}")) ","
            M("b", BLOB("{'path':[null,'n']}")) ","
            M("c", BLOB("{'origin':'event-record-payload','path':['list','n']}")) ","
            M("d", BLOB("['event-record-payload','n']"))) "}")), err));
    ASSERT_OUTLINE(payload(), "{n:u8>2 list:[2]{n:u8>1 a:blob[<1] b:blob[<2] c:blob[<1] "
                              "d:blob[<2]}}");
}

TEST(a_length_in_every_option_of_a_variant_has_one_register)
{
#define SIZED STRUCT(M("n", "'u8'") "," M("a", BLOB("{'path':['n']}")))
    ASSERT_OK(parse(START EVENT(
        M("t", "'u8'") ","
        M("v", VARIANT("t", OPTION("[[0,0]]", SIZED) "," OPTION("[[1,9]]", SIZED))) ","
        M("b", BLOB("{'path':['v','n']}"))), err));
    ASSERT_OUTLINE(payload(), "{t:u8>1 v:<1(=0:{n:u8>2 a:blob[<2]} =1..9:{n:u8>2 a:blob[<2]}) "
                              "b:blob[<2]}");
}

TEST(an_optional_follows_a_boolean_or_ranges)
{
    ASSERT_OK(parse(START EVENT(
        M("b", "{'type':'fixed-length-boolean'," BYTE "}") ","
        M("n", "'u8'") ","
        M("x", "{'type':'optional','selector-field-location':{'path':['b']},'field-class':'u8'}") ","
        M("y", "{'type':'optional','selector-field-location':{'path':['n']},'field-class':'u8',"
               "'selector-field-ranges':[[3,4]]}")), err));
    ASSERT_OUTLINE(payload(), "{b:bool8>1 n:u8>2 x:<1=1..-1?u8 y:<2=3..4?u8}");
}

TEST(ranges_are_cut_to_what_their_integer_can_be)
{
#define ALL "[[-5,-4],[-1,18446744073709551615]]"
    ASSERT_OK(parse(START EVENT(
        M("u", "{'type':'variable-length-unsigned-integer','mappings':{'all':" ALL "}}") ","
        M("s", "{'type':'variable-length-signed-integer'}") ","
        M("b", "{'type':'fixed-length-boolean'," BYTE "}") ","
        M("x", VARIANT("u", OPTION("[[-1,1]]", "'u8'"))) ","
        M("y", VARIANT("s", OPTION(ALL, "'u8'"))) ","
        M("z", "{'type':'optional','selector-field-location':{'path':['b']},'field-class':'u8',"
               "'selector-field-ranges':[[0,0]]}")), err));
    ASSERT_OUTLINE(payload(), "{u:uleb|all=0..-1>1 s:sleb>2 b:bool8>3 x:<1(=0..1:u8) "
                              "y:<2(=-5..-4,-1..9223372036854775807:u8) z:<3=1..-1?u8}");
}

TEST(a_trace_is_known_by_its_own_uid_and_not_by_that_of_its_metadata)
{
#define PREAMBLE "^{'type':'preamble','version':2,'uuid':[0,1,2,3,4,5,6,7,8,9,0,1,2,3,4,5]}"
    ASSERT_OK(parse(PREAMBLE "^{'type':'trace-class'}", err));
    assert_null(model->uid);
    ASSERT_OK(parse(PREAMBLE "^{'type':'trace-class','namespace':'a','name':'b','uid':'c'}", err));
    assert_string_equal(model->uid, "a\nb\nc");
}

static const char whole[] =
    "^{'type':'preamble','version':2,'uuid':[0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,255]}\n"
    "^{'type':'trace-class','environment':{'host':'h'},'packet-header-field-class':" STRUCT(
        M("u", "{'type':'static-length-blob','length':16,'roles':['metadata-stream-uuid']}")) "}\n"
    "^{'type':'clock-class','id':'c','frequency':10,'origin':'unix-epoch',"
    "  'offset-from-origin':{'seconds':-5,'cycles':3}}\n"
    "^{'type':'data-stream-class','id':7,'default-clock-class-id':'c',"
    "  'event-record-header-field-class':" STRUCT(
        M("t", ROLE("default-clock-timestamp")) "," M("i", ROLE("event-record-class-id"))) "}\n"
    "^{'type':'event-record-class','id':3,'data-stream-class-id':7,'name':'b',"
    "  'attributes':{'lttng.org,2009':{'log-level':'warning'}}}\n"
    "^{'type':'event-record-class','id':1,'data-stream-class-id':7,'name':'a'}\n";

TEST(bad_metadata_gives_its_line_and_cause)
{
    static const char *const cases[][2] = {
        {"^{'type':\n nonsense}", "metadata:6: bad JSON"},
        {"^{'type':'clock-class',\n'id':'c',\n'frequency':-1}", "metadata:7: 'frequency' must be"},
        {"^{'type':'event-record-class',", "metadata:5: the metadata ends within"},
        {"^{'type':'preamble','version':2}", "metadata:5: the first fragment, and no other"},
        {"^{'type':'mystery'}", "metadata:5: unknown type of fragment 'mystery'"},
        {"^{'type':'data-stream-class'}", "metadata:5: a second stream has the id 0"},
        {"^{'type':'data-stream-class','id':1,'default-clock-class-id':'c'}", "clock 'c'"},
        {"^{'type':'event-record-class','id':18446744073709551616}", "fits in 64 bits"},
        {EVENT("\n" M("a", "'u9'")), "metadata:6: the alias 'u9' is not declared"},
        {EVENT(M("a", "{'type':'static-length-blob'}")), "'length' must be given"},
        {EVENT(M("a", ROLE("packet-magic"))), "unknown role 'packet-magic'"},
        {EVENT(M("a", BLOB("{'path':[null,null,'a']}"))), "'../../a' names no earlier field"},
        {EVENT(M("t", "'u8'") "," M("v", VARIANT("t", OPTION("[[2,1]]", "'u8'")))), "lower one"},
        {EVENT(M("t", "'u8'") "," M("v", VARIANT("t", OPTION("[[0,1]]", "'u8'"))) ","
               M("b", BLOB("{'path':['v','n']}"))), "'v/n' names no earlier field"},
    };
    /* clang-format on */
    for (size_t i = 0; i < SX_COUNT(cases); i++) {
        SX_AUTO_BUF sx_buf text = {0};
        sx_buf_printf(&text, START "%s", cases[i][0]);
        ASSERT_FAILS(parse(sx_buf_string(&text), err), SX_ECORRUPT, cases[i][1]);
        assert_null(model);
    }
}

TEST(fragments_give_roles_clocks_and_sorted_classes)
{
    ASSERT_OK(parse(whole, err));
    assert_true(model->has_uuid);
    assert_int_equal(model->uuid[15], 255);
    assert_int_equal(model->packet_header->members[0].field->roles, SX_CTF_UUID);
    ASSERT_TEXT(sx_value_text(sx_value_find(model->environment, SX_LITERAL("host"))), "h");
    const sx_ctf_stream_class *stream = &model->streams[0];
    assert_int_equal(stream->id, 7);
    assert_true(stream->clock->from_unix_epoch);
    assert_int_equal(stream->clock->offset_seconds, -5);
    assert_int_equal(stream->clock->offset_cycles, 3);
    assert_int_equal(stream->event_header->members[0].field->roles, SX_CTF_TIMESTAMP);
    assert_int_equal(stream->event_header->members[1].field->roles, SX_CTF_EVENT_CLASS_ID);
    assert_string_equal(stream->events[0].name, "a");
    assert_int_equal(stream->events[1].log_level, 4);
}

TEST(every_prefix_of_live_metadata_gives_what_is_finished)
{
    SX_AUTO_BUF sx_buf plain = {0};
    SX_AUTO_BUF sx_buf packets = {0};
    spell(whole, &plain);
    for (size_t at = 0; at < plain.size; at += 90) {
        test_metadata_packet(&packets, (sx_text){plain.data + at, SX_MIN(90, plain.size - at)}, 2,
                             true);
    }
    const sx_text files[] = {sx_buf_text(&plain), sx_buf_text(&packets)};
    for (size_t i = 0; i < SX_COUNT(files); i++) {
        size_t seen = 0;
        for (size_t size = 0; size <= files[i].size; size++) {
            ASSERT_OK(parse_bytes((sx_text){files[i].data, size}, true, err));
            size_t events = model ? model->streams[0].event_count : 0;
            assert_in_range(events, seen, 2);
            seen = events;
        }
        assert_int_equal(seen, 2);
        assert_false(model->cut);
    }
}

TEST(extensions_and_later_versions_are_refused_by_name)
{
    ASSERT_FAILS(parse("^{'type':'preamble','version':2,'extensions':{'x.org':{'zip':1}}}", err),
                 SX_EFORMAT, "the extension 'zip' of 'x.org'");
    ASSERT_FAILS(parse("^{'type':'preamble','version':3}", err), SX_EFORMAT, "CTF 3");
}

TEST(doubling_aliases_are_refused)
{
    SX_AUTO_BUF sx_buf text = {0};
    sx_buf_puts(&text, START);
    for (int i = 8; i < 80; i++) {
        sx_buf_printf(&text, "^{'type':'field-class-alias','name':'u%d','field-class':", i + 1);
        sx_buf_printf(&text, STRUCT(M("a", "'u%d'") "," M("b", "'u%d'")) "}", i, i);
    }
    sx_buf_puts(&text, EVENT(M("a", "'u80'")));
    ASSERT_FAILS(parse(sx_buf_string(&text), err), SX_ELIMIT, "every alias spelt out");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_kind_of_scalar_is_read),
        cmocka_unit_test(locations_are_absolute_or_relative_and_enter_the_open_array),
        cmocka_unit_test(a_length_in_every_option_of_a_variant_has_one_register),
        cmocka_unit_test(an_optional_follows_a_boolean_or_ranges),
        cmocka_unit_test(bad_metadata_gives_its_line_and_cause),
        cmocka_unit_test(fragments_give_roles_clocks_and_sorted_classes),
        cmocka_unit_test(every_prefix_of_live_metadata_gives_what_is_finished),
        cmocka_unit_test(extensions_and_later_versions_are_refused_by_name),
        cmocka_unit_test(doubling_aliases_are_refused),
        cmocka_unit_test(ranges_are_cut_to_what_their_integer_can_be),
        cmocka_unit_test(a_trace_is_known_by_its_own_uid_and_not_by_that_of_its_metadata),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    sx_ctf_metadata_free(model);
    return failed;
}
