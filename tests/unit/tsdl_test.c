#include "support/ctf_outline.h"

/* All on line 1. */
#define U8 "typealias integer { size = 8; } := u8; "
#define START U8 "trace { major = 1; minor = 8; byte_order = le; }; "
#define FIELDS(fields) "event { name = e; fields := struct { " fields " }; };"

/* The latest result, freed by the next parse. */
static sx_ctf_metadata *model;

static sx_status parse_bytes(sx_text bytes, bool live, sx_error *err)
{
    sx_ctf_metadata_free(model);
    return sx_ctf_metadata_parse(bytes, "metadata", live, &model, err);
}

static sx_status parse(const char *text, sx_error *err)
{
    return parse_bytes(sx_text_of(text), false, err);
}

static const sx_ctf_field *payload(void)
{
    return model->streams[0].events[0].payload;
}

static const sx_ctf_field *member(const sx_ctf_field *parent, size_t index)
{
    return parent->members[index].field;
}

TEST(numbers_take_the_byte_order_of_a_trace_declared_later)
{
    ASSERT_OK(parse(FIELDS("integer { size = 0x10; signed = TRUE; base = x; } a;"
                           "integer { size = 5; byte_order = le; } b;"
                           "floating_point { exp_dig = 11; mant_dig = 53; align = 0100; } c;"
                           "string { encoding = ASCII; } d;") "trace { byte_order = network; };",
                    err));
    ASSERT_OUTLINE(payload(), "{a:s16be b:u5@1 c:f64be@64 d:string}");
    assert_int_equal(member(payload(), 0)->base, 16);
    assert_int_equal(payload()->alignment, 64);
    assert_int_equal(payload()->min_bits, 16 + 5 + 64 + 8);
}

TEST(aliases_have_several_words_pointers_and_scopes)
{
    ASSERT_OK(parse(START "typealias integer { size = 32; } := unsigned long;"
                          "typealias integer { size = 64; } := unsigned long *;"
                          "typedef u8 pair[2], single; struct point { u8 x; } align(32);" FIELDS(
                              "const unsigned long a, *b; pair (c)[3][4]; struct point p;"
                              "struct { typealias string := u8; u8 s; } inner; single d; u8 e;"),
                    err));
    ASSERT_OUTLINE(payload(), "{a:u32 b:u64 c:[3][4][2]u8 p:{x:u8} inner:{s:string} d:u8 e:u8}");
    assert_int_equal(payload()->alignment, 32);
}

TEST(an_alias_may_be_an_array)
{
    ASSERT_OK(parse(
        START "typealias u8 := row[3]; typealias row := grid[2][4];"
              "typealias u8[5] := five; typedef row rows[6];" FIELDS("grid a; five b; rows c[7];"),
        err));
    ASSERT_OUTLINE(payload(), "{a:[2][4][3]u8 b:[5]u8 c:[7][6][3]u8}");
}

TEST(stray_semicolons_mean_nothing)
{
    ASSERT_OK(parse(START ";event { ; name = e;; fields := struct { ; u8 a;;"
                          "integer { ; size = 16;; } b; struct { ; } c;; };; };;",
                    err));
    ASSERT_OUTLINE(payload(), "{a:u8 b:u16 c:{}}");
}

TEST(keywords_may_be_keys_of_the_environment)
{
    ASSERT_OK(parse(START "env { string = 2; typealias = 3; struct.size = 4; };" FIELDS(
                        "u8 a[env.string]; u8 b[env.typealias];"),
                    err));
    ASSERT_OUTLINE(payload(), "{a:[2]u8 b:[3]u8}");
    assert_int_equal(sx_value_find(model->environment, SX_LITERAL("struct.size")).i, 4);
}

TEST(numbers_may_be_binary)
{
    ASSERT_OK(parse(START FIELDS("enum : integer { size = 0b10000; signed = 1; }"
                                 "{ A = -0b10, B = 0B101u, C = 0xb1 } x;"),
                    err));
    ASSERT_OUTLINE(payload(), "{x:s16|A=-2|B=5|C=177}");
    ASSERT_FAILS(parse(START FIELDS("u8 a[0b12];"), err), SX_ECORRUPT, "found '0b12'");
    ASSERT_FAILS(parse(START FIELDS("u8 a[0b];"), err), SX_ECORRUPT, "found '0b'");
}

#define CHOICE(options, rest)                                                                      \
    START FIELDS("enum : u8 { a, b } t; variant <t> { " options " } v; " rest)

TEST(a_path_through_a_variant_must_hold_for_every_option)
{
    ASSERT_FAILS(parse(CHOICE("struct { u8 n; } a; struct { u8 m; } b;", "u8 s[v.n];"), err),
                 SX_ECORRUPT, "'v.n' names no earlier field");
    ASSERT_FAILS(parse(CHOICE("struct { u8 n; } a; u8 b;", "u8 s[v.a.n];"), err), SX_ECORRUPT,
                 "may not be chosen");
    ASSERT_FAILS(parse(CHOICE("struct { u8 n; } a; struct { u8 s[v.a.n]; } b;", ""), err),
                 SX_ECORRUPT, "'v.a.n' names no earlier field");
    ASSERT_FAILS(parse(CHOICE("u8 a; string b;", "u8 s[v];"), err), SX_ECORRUPT, "not an integer");
    ASSERT_FAILS(parse(CHOICE("enum : u8 { x, y } a; enum : u8 { y, x } b;",
                              "variant <v> { u8 x; string y; } w;"),
                       err),
                 SX_ECORRUPT, "different labels");
}

TEST(enumerators_count_on_and_repeated_labels_are_gathered)
{
    ASSERT_OK(parse(START
                    "typealias integer { size = 16; signed = 1; } := int;"
                    "enum e { A = -2, B, \"c d\" = 5 ... 7, E, A = 20, };" FIELDS("enum e x;"),
                    err));
    ASSERT_OUTLINE(payload(), "{x:s16|A=-2,20|B=-1|c d=5..7|E=8}");
}

TEST(arrays_of_characters_are_text_and_one_underscore_is_dropped)
{
    ASSERT_OK(parse(START "typealias integer { size = 8; encoding = UTF8; } := char;" FIELDS(
                        "u8 __n; char _s[__n]; char names[2][16]; u8 a; u8 _a;"),
                    err));
    ASSERT_OUTLINE(payload(), "{_n:u8>1 s:text[<1] names:[2]text[16] a:u8 _a:u8}");
}

TEST(a_named_variant_gets_its_tag_where_it_is_used)
{
    ASSERT_OK(parse(START "variant v { u8 _a; string b; u8 never; };" FIELDS(
                        "enum : u8 { a, b = 3 ... 4 } t; variant v <t> x;"
                        "enum : u8 { b, _a } u; variant v <u> y;"),
                    err));
    ASSERT_OUTLINE(payload(), "{t:u8|a=0|b=3..4>1 x:<1(a=0:u8 b=3..4:string never:u8) "
                              "u:u8|b=0|_a=1>2 y:<2(a=1:u8 b=0:string never:u8)}");
}

TEST(lengths_are_found_nearest_first_by_path_and_in_earlier_scopes)
{
    ASSERT_OK(parse(START
                    "env { width = 7; }; stream { event.context := struct { u8 c; }; };" FIELDS(
                        "u8 n; struct { u8 a[n]; u8 n; u8 b[n]; u8 c[event.fields.n]; } s[2];"
                        "struct { u8 m; } t; u8 d[t.m]; u8 e[c]; u8 f[stream.event.context.c];"
                        "u8 g[env.width];"),
                    err));
    ASSERT_OUTLINE(payload(), "{n:u8>1 s:[2]{a:[<1]u8 n:u8>2 b:[<2]u8 c:[<1]u8} t:{m:u8>3} "
                              "d:[<3]u8 e:[<4]u8 f:[<4]u8 g:[7]u8}");
    ASSERT_OUTLINE(model->streams[0].event_context, "{c:u8>4}");
    assert_int_equal(model->register_count, 5);
}

TEST(a_path_in_a_named_type_means_the_field_before_its_declaration)
{
    ASSERT_OK(
        parse(START "struct outer { u8 s[n]; };" FIELDS(
                  "u8 n; enum : u8 { a } t; typedef u8 list[n];"
                  "typedef variant <t> { u8 a; } choice;"
                  "struct { u8 n; enum : u8 { b, a } t; list x; choice y; struct outer z; } s;"),
              err));
    ASSERT_OUTLINE(payload(), "{n:u8>1 t:u8|a=0>2 s:{n:u8>3 t:u8|b=0|a=1 x:[<1]u8 y:<2(a=0:u8) "
                              "z:{s:[<3]u8}}}");
}

TEST(the_rarer_forms_of_the_grammar_are_taken)
{
    ASSERT_OK(parse(START
                    "typealias integer { size = 32; } := struct page *, word;"
                    "struct one { u8 a; } struct two { struct one b; }; word typedef other;"
                    "env { text = \"\\x023\\x0231\\0 hidden\"; };" FIELDS(
                        "struct page *p; struct two t; other o[(2)]; u8 caf\\u00e9;"
                        "u8 s[(caf\\U000000e9)]; enum : u8 { A = 'a' ... 'c', Z = '\\0' } e;"),
                    err));
    ASSERT_OUTLINE(payload(), "{p:u32 t:{b:{a:u8}} o:[2]u32 café:u8>1 s:[<1]u8 e:u8|A=97..99|Z=0}");
    ASSERT_TEXT(sx_value_text(sx_value_find(model->environment, SX_LITERAL("text"))), "##1");
}

TEST(clock_fields_that_end_in_begin_and_end_give_the_times_of_a_packet)
{
    ASSERT_OK(parse(START "clock { name = c; }; typealias integer { size = 64; "
                          "map = clock.c.value; } := time; stream { packet.context := struct {"
                          "time ccnt_begin; time idle_end; time timestamp_end; u8 x_begin;"
                          "u8 stream_packet_count; }; };",
                    err));
    const uint32_t roles[] = {SX_CTF_TIMESTAMP, 0, SX_CTF_END_TIMESTAMP, 0, SX_CTF_SEQUENCE_NUMBER};
    for (size_t i = 0; i < SX_COUNT(roles); i++) {
        assert_int_equal(member(model->streams[0].packet_context, i)->roles, roles[i]);
    }
}

static const char whole[] =
    "/* CTF 1.8 */\n" U8 "trace { byte_order = le; uuid = \"00010203-0405-0607-0809-0a0b0c0d0eFF\";"
    "  packet.header := struct { u8 magic; u8 uuid[16]; u8 stream_id; }; };\n"
    "env { host = \"a\\x41\\101\\n\\u00e9\\\"\"; pid = -3; }; // A comment\n"
    "clock { name = other; }; clock { name = c; freq = 1000; offset_s = 10; offset = -1500; };\n"
    "typealias integer { size = 32; map = clock.c.value; } := time;\n"
    "stream { id = 4; packet.context := struct { time timestamp_begin; time timestamp_end; };\n"
    "  event.header := struct { enum : u8 { short, long } id;\n"
    "    variant <id> { time short; struct { u8 id; time timestamp; } long; } v; }; };\n"
    "stream { id = 2; }; callsite { name = \"b\"; line = 3; };\n"
    "event { name = \"b\"; id = 9; stream_id = 4; loglevel = 13; fields := struct { u8 id; }; };\n"
    "event { name = a; id = 1; stream_id = 4; };\n";

TEST(well_known_names_get_roles_in_their_own_scope)
{
    ASSERT_OK(parse(whole, err));
    ASSERT_OUTLINE(model->packet_header, "{magic:u8 uuid:blob[16] stream_id:u8}");
    assert_int_equal(member(model->packet_header, 1)->roles, SX_CTF_UUID);
    assert_int_equal(member(model->packet_header, 2)->roles, SX_CTF_STREAM_CLASS_ID);
    const sx_ctf_stream_class *stream = &model->streams[1];
    assert_int_equal(member(stream->packet_context, 0)->roles, SX_CTF_TIMESTAMP);
    assert_int_equal(member(stream->packet_context, 1)->roles, SX_CTF_END_TIMESTAMP);
    const sx_ctf_field *variant = member(stream->event_header, 1);
    assert_int_equal(member(variant, 0)->roles, SX_CTF_TIMESTAMP);
    assert_int_equal(member(member(variant, 1), 0)->roles, SX_CTF_EVENT_CLASS_ID);
    assert_int_equal(member(stream->events[1].payload, 0)->roles, 0);
}

TEST(classes_are_sorted_and_keep_their_clock_and_environment)
{
    ASSERT_OK(parse(whole, err));
    assert_string_equal(model->uid, "00010203-0405-0607-0809-0a0b0c0d0eff");
    ASSERT_TEXT(sx_value_text(sx_value_find(model->environment, SX_LITERAL("host"))), "aAA\né\"");
    assert_int_equal(sx_value_find(model->environment, SX_LITERAL("pid")).i, -3);
    assert_null(model->streams[0].clock);
    const sx_ctf_stream_class *stream = &model->streams[1];
    assert_string_equal(stream->clock->name, "c");
    assert_int_equal(stream->clock->offset_seconds, 8);
    assert_int_equal(stream->clock->offset_cycles, 500);
    assert_string_equal(stream->events[0].name, "a");
    assert_int_equal(stream->events[0].log_level, -1);
    assert_int_equal(stream->events[1].log_level, 13);
    assert_int_equal(model->warnings.count, 0);
}

TEST(timestamps_without_a_clock_count_nanoseconds)
{
    ASSERT_OK(parse(START "stream { event.header := struct { u8 timestamp; }; };", err));
    assert_int_equal(model->streams[0].clock->frequency, 1000000000);
}

TEST(a_byte_order_mark_crlf_and_unknown_attributes_are_taken)
{
    ASSERT_OK(parse("\xef\xbb\xbf" START "\r\n\r\nevent { name = e; colour = red; };\r\n", err));
    assert_int_equal(model->warnings.count, 1);
    assert_string_equal(model->warnings.items[0],
                        "metadata:3: ignored the unknown attribute 'colour'");
}

TEST(packets_of_either_byte_order_may_split_a_word)
{
    for (int big_endian = 0; big_endian <= 1; big_endian++) {
        SX_AUTO_BUF sx_buf file = {0};
        test_metadata_packet(&file, SX_LITERAL(START "event { name = fir"), 1, big_endian);
        test_metadata_packet(&file, SX_LITERAL("st; };"), 1, big_endian);
        ASSERT_OK(parse_bytes(sx_buf_text(&file), false, err));
        assert_string_equal(model->streams[0].events[0].name, "first");
        ASSERT_FAILS(parse_bytes((sx_text){file.data, file.size - 8}, false, err), SX_ECORRUPT,
                     "ends within a metadata packet");
    }
}

TEST(every_prefix_of_live_metadata_gives_what_is_finished)
{
    SX_AUTO_BUF sx_buf packets = {0};
    for (size_t at = 0; at < sizeof whole - 1; at += 90) {
        test_metadata_packet(&packets, (sx_text){whole + at, SX_MIN(90, sizeof whole - 1 - at)}, 1,
                             false);
    }
    const sx_text files[] = {sx_text_of(whole), sx_buf_text(&packets)};
    for (size_t i = 0; i < SX_COUNT(files); i++) {
        size_t seen = 0;
        for (size_t size = 0; size <= files[i].size; size++) {
            ASSERT_OK(parse_bytes((sx_text){files[i].data, size}, true, err));
            size_t events = model ? model->streams[model->stream_count - 1].event_count : 0;
            assert_in_range(events, seen, 2);
            seen = events;
        }
        assert_int_equal(seen, 2);
        assert_false(model->cut);
    }
    ASSERT_OK(parse_bytes((sx_text){whole, sizeof whole - 4}, true, err));
    assert_true(model->cut);
}

TEST(bad_metadata_gives_its_line_and_cause)
{
    static const char *const cases[][2] = {
        {FIELDS("u8 a u8 b;"), "the type 'u8 a u8' is not declared"},
        {FIELDS("u8 a; u8 a;"), "two fields are named 'a'"},
        {FIELDS("u8 a[n]; u8 n;"), "the length 'n' names no earlier field"},
        {FIELDS("string n; u8 a[n];"), "the length 'n' is not an integer"},
        {FIELDS("struct { u8 n; } s[2]; u8 a[s.n];"), "the length 's.n' names no earlier field"},
        {FIELDS("u8 t; variant <t> { u8 a; } v;"), "the selector 't' is not an enumeration"},
        {FIELDS("variant { u8 a; } v;"), "the variant 'v' has no tag"},
        {FIELDS("integer { size = 65; } n; u8 a[n];"), "the length 'n' is not an integer"},
        {FIELDS("integer { size = 8; align = 3; } a;"), "the alignment 3 is not a power of two"},
        {FIELDS("enum : u8 { a = 2 ... 1 } e;"), "the range of the label 'a' ends before"},
        {FIELDS("u8 a[99999999999999999999];"), "expected an integer that fits in 64 bits"},
        {FIELDS("u8 a : 9;"), "the width of this bit field must be from 1 to 8"},
        {FIELDS("u8 a : 0;"), "the width of this bit field must be from 1 to 8"},
        {FIELDS("u8 a[2] : 1;"), "a bit field must be an integer"},
        {FIELDS("u8 : 3;"), "a bit field without a name needs a named member"},
        {"struct s { struct s inner; };", "the type 'struct s' is not declared"},
        {U8, "the type 'u8' is declared twice"},
        {"clock { name = c; freq = 0; };", "the clock 'c' has a frequency of 0"},
        {"event { name = a; }; event { name = b; };", "the events 'a' and 'b' both have the id 0"},
        {"event { name = a; stream_id = 3; };", "the event 'a' is in stream 3"},
        {"event { name = \"a; };\n", "this string never ends"},
        {"/* open\n", "this comment never ends"},
        {"event { name = a;\n", "expected a name, but the metadata ends"},
    };
    for (size_t i = 0; i < SX_COUNT(cases); i++) {
        SX_AUTO_BUF sx_buf text = {0};
        SX_AUTO_BUF sx_buf wanted = {0};
        sx_buf_printf(&text, START "/* two\n lines */\n%s", cases[i][0]);
        sx_buf_printf(&wanted, "metadata:3: %s", cases[i][1]);
        ASSERT_FAILS(parse(sx_buf_string(&text), err), SX_ECORRUPT, sx_buf_string(&wanted));
        assert_null(model);
    }
    ASSERT_FAILS(parse_bytes(SX_LITERAL("env { a = \"b\0\"; };"), false, err), SX_ECORRUPT, "NUL");
}

static sx_status parse_alias_chain(const char *fields, int count, sx_error *err)
{
    SX_AUTO_BUF sx_buf text = {0};
    sx_buf_puts(&text, START "typedef u8 t0;");
    for (int i = 0; i < count; i++) {
        sx_buf_printf(&text, "typedef struct { t%d %s; } t%d;", i, fields, i + 1);
    }
    sx_buf_printf(&text, "event { name = e; fields := t%d; };", count);
    return parse(sx_buf_string(&text), err);
}

TEST(deep_nesting_and_doubling_aliases_are_refused)
{
    ASSERT_OK(parse_alias_chain("a", SX_CTF_MAX_DEPTH, err));
    ASSERT_FAILS(parse_alias_chain("a", SX_CTF_MAX_DEPTH + 1, err), SX_ELIMIT, "levels");
    ASSERT_FAILS(parse_alias_chain("a, b", 90, err), SX_ELIMIT, "every alias spelt out");
    SX_AUTO_BUF sx_buf text = {0};
    for (int i = 0; i < 100000; i++) {
        sx_buf_puts(&text, "struct {");
    }
    ASSERT_FAILS(parse(sx_buf_string(&text), err), SX_ELIMIT, "levels");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_take_the_byte_order_of_a_trace_declared_later),
        cmocka_unit_test(aliases_have_several_words_pointers_and_scopes),
        cmocka_unit_test(an_alias_may_be_an_array),
        cmocka_unit_test(stray_semicolons_mean_nothing),
        cmocka_unit_test(keywords_may_be_keys_of_the_environment),
        cmocka_unit_test(numbers_may_be_binary),
        cmocka_unit_test(a_path_through_a_variant_must_hold_for_every_option),
        cmocka_unit_test(enumerators_count_on_and_repeated_labels_are_gathered),
        cmocka_unit_test(arrays_of_characters_are_text_and_one_underscore_is_dropped),
        cmocka_unit_test(a_named_variant_gets_its_tag_where_it_is_used),
        cmocka_unit_test(lengths_are_found_nearest_first_by_path_and_in_earlier_scopes),
        cmocka_unit_test(well_known_names_get_roles_in_their_own_scope),
        cmocka_unit_test(classes_are_sorted_and_keep_their_clock_and_environment),
        cmocka_unit_test(timestamps_without_a_clock_count_nanoseconds),
        cmocka_unit_test(a_byte_order_mark_crlf_and_unknown_attributes_are_taken),
        cmocka_unit_test(packets_of_either_byte_order_may_split_a_word),
        cmocka_unit_test(every_prefix_of_live_metadata_gives_what_is_finished),
        cmocka_unit_test(bad_metadata_gives_its_line_and_cause),
        cmocka_unit_test(deep_nesting_and_doubling_aliases_are_refused),
        cmocka_unit_test(a_path_in_a_named_type_means_the_field_before_its_declaration),
        cmocka_unit_test(the_rarer_forms_of_the_grammar_are_taken),
        cmocka_unit_test(clock_fields_that_end_in_begin_and_end_give_the_times_of_a_packet),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    sx_ctf_metadata_free(model);
    return failed;
}
