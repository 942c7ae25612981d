#include "formats/ctf/clock.h"
#include "support/ctf.h"

#define LITTLE CTF_TYPES "trace { major = 1; minor = 8; byte_order = le; };\n"
#define PAYLOAD(fields) LITTLE "event { name = e; fields := struct { " fields " }; };"
#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

#define CTF2(members)                                                                              \
    "\x1e{\"type\": \"preamble\", \"version\": 2}\n\x1e{\"type\": \"data-stream-class\"}\n"        \
    "\x1e{\"type\": \"event-record-class\", \"name\": \"e\", \"payload-field-class\":"             \
    "{\"type\": \"structure\", \"member-classes\": [" members "]}}\n"
#define MEMBER(name, type, rest)                                                                   \
    "{\"name\": \"" name "\", \"field-class\": {\"type\": \"" type "\"" rest "}}"
#define BYTE ", \"length\": 8, \"byte-order\": \"little-endian\""

static void expect(const char *metadata, sx_text bytes, const char *const *names,
                   const char *wanted)
{
    const char *folder = ctf_folder(metadata);
    test_file(folder, "s", bytes);
    ctf_reading reading = {.names = names};
    ctf_open(&reading, folder);
    assert_string_equal(ctf_read(&reading, 0), wanted);
    ctf_close(&reading);
}

TEST(values_have_the_shapes_that_users_see)
{
    expect(PAYLOAD("enum : u8 { a = 1, b = 0 ... 1, c } tag; variant <tag> { u16 a; string c; } v;"
                   "integer { size = 8; align = 8; encoding = UTF8; } text[4];"
                   "u8 n; struct { u8 x; } list[n];"
                   "floating_point { exp_dig = 8; mant_dig = 24; align = 8; } real;"),
           SX_LITERAL("\1\2\1ab\0c\2\7\10\0\0\xc0\x3f"
                      "\2hi\0abcd\0\0\0\0\xc0"),
           NULL,
           "0:{\"tag\":{\"value\":1,\"labels\":[\"a\",\"b\"]},\"v\":258,\"text\":\"ab\",\"n\":2,"
           "\"list\":[{\"x\":7},{\"x\":8}],\"real\":1.5} "
           "0:{\"tag\":{\"value\":2,\"labels\":[\"c\"]},\"v\":\"hi\",\"text\":\"abcd\",\"n\":0,"
           "\"list\":[],\"real\":-2} ");
}

TEST(names_are_looked_for_in_the_payload_then_in_each_context)
{
    expect(LITTLE "stream { packet.context := struct { string board; u8 x; u8 p; };"
                  "  event.context := struct { u8 x; u8 y; u8 z; }; };"
                  "event { name = e; context := struct { u8 x; u8 y; }; fields := struct {"
                  "  u8 x; struct { u8 a; u8 b; } s; integer { size = 8; base = 16; } h; }; };",
           SX_LITERAL("rev2\0\1\2\3\4\5\6\7\10\11\12\xff"),
           NAMES("x", "context.x", "y", "z", "p", "board", "s.b", "none", "x", "h", "s.c"),
           "0:8,6,7,5,2,rev2,10,,8,0xff, ");
}

TEST(a_name_of_a_fixed_size_ends_at_its_first_nul_or_its_last_byte)
{
    expect(PAYLOAD("integer { size = 8; encoding = UTF8; } a[16];"
                   "integer { size = 8; encoding = UTF8; } b[9];"),
           SX_LITERAL("0123456789abcdef"
                      "ABCDEFGHI"
                      "0123456\0"
                      "89abcdef"
                      "ABCDEFGH\0"
                      "0123456789abcde\0"
                      "\0BCDEFGHI"),
           NAMES("a", "b"), "0:0123456789abcdef,ABCDEFGHI 0:0123456,ABCDEFGH 0:0123456789abcde, ");
}

TEST(a_length_or_a_tag_comes_from_the_option_that_was_chosen)
{
    static const char metadata[] =
        PAYLOAD("enum : u8 { a, b } t; variant <t> {"
                "  struct { u8 n; enum : u8 { x, y } k; } a;"
                "  struct { enum : u16 { x, y } k; string pad; u16 n; } b; } v;"
                "u8 list[v.n]; variant <event.fields.v.k> { u8 x; string y; } w; u8 last;");
    sx_text bytes = SX_LITERAL("\0\2\1\5\6hi\0\7"
                               "\1\0\0p\0\3\0\1\2\3\4\10");
    expect(metadata, bytes, NAMES("list", "w", "last"), "0:[5,6],hi,7 0:[1,2,3],4,8 ");
    expect(metadata, bytes, NAMES("last"), "0:7 0:8 ");
    expect(PAYLOAD("enum : u8 { a, b } t; variant <t> { u8 a; u16 b; } n; u8 list[n];"),
           SX_LITERAL("\0\1\5\1\2\0\6\7"), NAMES("list"), "0:[5] 0:[6,7] ");
}

TEST(a_path_from_within_an_option_may_leave_out_its_name)
{
    expect(PAYLOAD("enum : u8 { a, b } t; variant <t> {"
                   "  struct { u8 n; u8 list[event.fields.v.n]; } a;"
                   "  struct { u16 n; u8 list[event.fields.v.b.n]; } b; } v;"),
           SX_LITERAL("\0\1\5\1\2\0\6\7"), NAMES("v.list"), "0:[5] 0:[6,7] ");
}

TEST(reals_of_every_size_and_integers_past_64_bits_are_read)
{
    static const char metadata[] =
        LITTLE "event { name = e; fields := struct {"
               "  floating_point { exp_dig = 5; mant_dig = 11; } half;"
               "  floating_point { exp_dig = 15; mant_dig = 113; } little;"
               "  floating_point { exp_dig = 15; mant_dig = 113; byte_order = be; } big;"
               "  floating_point { exp_dig = 8; mant_dig = 8; } other;"
               "  integer { size = 72; } wide; u8 last; }; };";
    sx_text bytes = SX_LITERAL("\0\xc1"
                               "\0\0\0\0\0\0\0\0\0\0\0\0\0\x80\xff\x3f"
                               "\x3f\xfd\0\0\0\0\0\0\0\0\0\0\0\0\0\0"
                               "\x80\x3f"
                               "\1\2\3\4\5\6\7\10\11\7");
    expect(metadata, bytes, NAMES("half", "little", "big", "other", "last"),
           "0:-2.5,1.5,0.25,0x3f80,7 ");
    expect(metadata, bytes, NAMES("wide"), "0:[1,2,3,4,5,6,7,8,9] ");
}

TEST(ctf2_has_varints_optionals_blobs_bit_maps_and_wide_strings)
{
    static const char metadata[] =
        CTF2(MEMBER("v", "variable-length-signed-integer", "") "," //
             MEMBER("has", "fixed-length-boolean", BYTE) ","       //
             MEMBER("maybe", "optional",
                    ", \"selector-field-location\": {\"path\": [\"has\"]},"
                    "\"field-class\": {\"type\": \"static-length-blob\", \"length\": 2}") "," //
             MEMBER("flags", "fixed-length-bit-map",
                    BYTE ", \"flags\": {\"low\": [[0, 1]], \"high\": [[7, 7]]}") "," //
             MEMBER("mirrored", "fixed-length-unsigned-integer",
                    BYTE ", \"bit-order\": \"last-to-first\"") "," //
             MEMBER("wide", "null-terminated-string", ", \"encoding\": \"utf-16be\""));
    sx_text bytes = SX_LITERAL("\xe4\x7e\5\1\2\2\1\0\xe9\xd8\x3d\xde\0\0\0"
                               "\1\0\x80\3\xdc\0\0x\0\0");
    expect(metadata, bytes, NAMES("v", "has", "maybe", "flags", "mirrored", "wide"),
           "0:-156,true,[1,2],low,128,\xc3\xa9\xf0\x9f\x98\x80 0:1,false,,high,192,\xef\xbf\xbdx ");
    expect(metadata, bytes, NAMES("mirrored"), "0:128 0:192 ");
}

#define C_TYPES                                                                                    \
    "typealias integer { size = 16; align = 16; signed = true; } := short;"                        \
    "typealias integer { size = 32; align = 32; } := unsigned int;"

TEST(bit_fields_lie_where_the_compiler_puts_them)
{
#define DECLARE(...)                                                                               \
    struct bits {                                                                                  \
        __VA_ARGS__                                                                                \
    };                                                                                             \
    static const char fields[] = #__VA_ARGS__
    typedef uint8_t u8;
    DECLARE(unsigned int : 2; short a : 12; short b : 5; u8 c[2]; unsigned int d : 9, e : 8;
            unsigned int : 0; u8 f : 3; u8 : 2; u8 g : 3; unsigned int : 24;);
    const struct bits events[] = {{-2000, -7, {1, 2}, 300, 200, 5, 6}, {1, 2, {3, 4}, 5, 6, 7, 0}};
    SX_AUTO_BUF sx_buf metadata = {0};
    sx_buf_printf(&metadata,
                  CTF_TYPES C_TYPES "trace { byte_order = %s; };"
                                    "event { name = e; fields := struct { %s }; };",
                  BYTE_ORDER == BIG_ENDIAN ? "be" : "le", fields);
    sx_text bytes = {(const char *)events, sizeof events};
    expect(sx_buf_string(&metadata), bytes, NAMES("a", "b", "c", "d", "e", "f", "g"),
           "0:-2000,-7,[1,2],300,200,5,6 0:1,2,[3,4],5,6,7,0 ");
    expect(sx_buf_string(&metadata), bytes, NAMES("e"), "0:200 0:6 ");
}

TEST(bit_fields_may_be_ids_lengths_tags_and_options_and_follow_a_string)
{
    expect(CTF_TYPES C_TYPES
           "trace { byte_order = be; };"
           "stream { event.header := struct { u8 id : 5; u8 timestamp : 4; }; };"
           "event { name = other; }; event { name = e; id = 3; fields := struct {"
           "  string s; short a : 12; u16 n : 5; u16 : 0; u8 list[n];"
           "  enum : u8 { x, y } t : 1; u8 : 0; variant <t> { u8 y : 4; } v; }; };",
           SX_LITERAL("\x18\x90"
                      "hi\0\0\xff\xe0\x10\0\7\10\x80\xa0"),
           NAMES("s", "a", "list", "v"), "9:hi,-2,[7,8],10 ");
}

TEST(a_ctf2_length_may_be_in_a_field_that_is_not_always_there)
{
#define BY(key, path) ", \"" key "-field-location\": {\"path\": [" path "]}"
#define SIZED                                                                                      \
    "{\"type\": \"structure\", \"member-classes\": [" MEMBER("n", "fixed-length-unsigned-integer", \
                                                             BYTE) "]}"
#define USER MEMBER("text", "dynamic-length-string", BY("length", "\"v\", \"n\""))
    sx_text bytes = SX_LITERAL("\1\2hi\0ho");
    static const char wanted[] = "0:hi [damaged_packets 1] [skipped_bytes 3] ";
    expect(CTF2(MEMBER("t", "fixed-length-boolean", BYTE) ","                                //
                MEMBER("v", "optional", BY("selector", "\"t\"") ", \"field-class\": " SIZED) //
                "," USER),
           bytes, NAMES("text"), wanted);
    expect(CTF2(MEMBER("t", "fixed-length-unsigned-integer", BYTE) "," //
                MEMBER("v", "variant",
                       BY("selector",
                          "\"t\"") ", \"options\": ["
                                   "{\"selector-field-ranges\": [[0, 0]], \"field-class\": "
                                   "{\"type\": \"structure\"}},"
                                   "{\"selector-field-ranges\": [[1, 1]], \"field-class\": " SIZED
                                   "}]") //
                "," USER),
           bytes, NAMES("text"), wanted);
}

TEST(only_elements_that_really_are_empty_count_towards_their_limit)
{
    SX_AUTO_BUF sx_buf bytes = {0};
    sx_buf_printf(&bytes, "\1%5000s\7", "");
    expect(PAYLOAD("u8 n; u8 rows[5000][n]; u8 last;"), sx_buf_text(&bytes), NAMES("last"), "0:7 ");
    bytes.data[0] = 0;
    expect(PAYLOAD("u8 n; u8 rows[5000][n]; u8 last;"), sx_buf_text(&bytes), NAMES("last"),
           "[damaged_packets 1] [skipped_bytes 5002] ");
}

TEST(a_compressed_or_encrypted_packet_is_not_taken_for_events)
{
    static const char metadata[] =
        LITTLE "stream { packet.context := struct { u8 compression_scheme; u8 encryption_scheme; };"
               "}; event { name = e; fields := struct { u8 n; }; };";
    expect(metadata, SX_LITERAL("\0\0\7"), NAMES("n"), "0:7 ");
    expect(metadata, SX_LITERAL("\2\0\7"), NAMES("n"), "[damaged_packets 1] [skipped_bytes 3] ");
    expect(metadata, SX_LITERAL("\0\1\7"), NAMES("n"), "[damaged_packets 1] [skipped_bytes 3] ");
}

TEST(hostile_lengths_are_damage)
{
    sx_text huge = SX_LITERAL("\xff\xff\xff\xff\xff\xff\xff\x7f");
    static const char wanted[] = "[damaged_packets 1] [skipped_bytes 8] ";
    expect(PAYLOAD("u64 n; u8 list[n];"), huge, NULL, wanted);
    expect(PAYLOAD("u64 n; struct { } list[n];"), huge, NAMES("n"), wanted);
    expect(PAYLOAD("u64 n; integer { size = 8; encoding = UTF8; } text[n];"), huge, NULL, wanted);
    expect(PAYLOAD(""), huge, NULL, wanted);
}

TEST(an_event_may_be_larger_than_a_batch)
{
    SX_AUTO_BUF sx_buf bytes = {0};
    sx_buf_printf(&bytes, "%100000s%c\7short%c\10", "", 0, 0);
    expect(PAYLOAD("string text; u8 n;"), sx_buf_text(&bytes), NAMES("n"), "0:7 0:8 ");
}

TEST(cycles_become_nanoseconds_exactly_and_round_down)
{
    sx_ctf_clock odd = {.frequency = 3, .offset_seconds = -1, .offset_cycles = 1};
    sx_ctf_timebase timebase = sx_ctf_timebase_of(&odd);
    assert_int_equal(sx_ctf_time_ns(&timebase, 0), -666666667);
    assert_int_equal(sx_ctf_time_ns(&timebase, 27000000001), INT64_C(8999999999666666666));
    sx_ctf_clock even = {.frequency = 1000, .offset_seconds = 5, .offset_cycles = 7};
    timebase = sx_ctf_timebase_of(&even);
    assert_int_equal(sx_ctf_time_ns(&timebase, 2), 5009000000);
    assert_int_equal(sx_ctf_time_ns(&timebase, UINT64_MAX / 1000), INT64_MAX);
}

enum {
    MOST_FIELDS = 6,
};

typedef struct random_field {
    unsigned bits; /* 0 for a string. */
    unsigned alignment;
    bool is_signed;
} random_field;

/* A class behind one of LTTng's two headers, packed or naturally aligned. */
typedef struct random_class {
    unsigned id_bits;
    unsigned time_bits;
    unsigned time_alignment;
    unsigned alignment;
    unsigned count;
    unsigned wanted; /* A bit for each field. */
    random_field fields[MOST_FIELDS];
} random_class;

static random_class draw_class(uint64_t *seed, bool big_endian, sx_buf *metadata)
{
    bool compact = test_random(seed, 2);
    bool bytewise = test_random(seed, 2);
    random_class drawn = {
        .id_bits = compact ? 5 : 16,
        .time_bits = compact ? 27 : 32,
        .time_alignment = compact ? 1 : 8 << 2 * test_random(seed, 2),
        .alignment = 1,
        .count = 1 + test_random(seed, MOST_FIELDS),
        .wanted = test_random(seed, 1 << MOST_FIELDS),
    };
    sx_buf_printf(metadata,
                  CTF_TYPES "trace { major = 1; minor = 8; byte_order = %s; };"
                            "stream { event.header := struct {"
                            "  enum : integer { size = %u; align = 1; } { a = 0 ... 30, b } id;"
                            "  variant <id> {"
                            "    struct { integer { size = %u; align = %u; } timestamp; } a;"
                            "    struct { u32 id; u64 timestamp; } b; } v; } align(8); };"
                            "event { name = e; id = 3; fields := struct {",
                  big_endian ? "be" : "le", drawn.id_bits, drawn.time_bits, drawn.time_alignment);
    for (unsigned i = 0; i < drawn.count; i++) {
        random_field *field = &drawn.fields[i];
        field->bits = bytewise ? 8 * test_random(seed, 9) : test_random(seed, 65);
        field->alignment = bytewise || field->bits == 0 ? 8 : 1 << test_random(seed, 7);
        field->is_signed = test_random(seed, 2);
        drawn.alignment = SX_MAX(drawn.alignment, field->alignment);
        if (field->bits == 0) {
            sx_buf_printf(metadata, "string f%u;", i);
        } else {
            sx_buf_printf(metadata, "integer { size = %u; align = %u; signed = %d; } f%u;",
                          field->bits, field->alignment, field->is_signed, i);
        }
    }
    sx_buf_puts(metadata, "}; };");
    return drawn;
}

static void draw_value(uint64_t *seed, random_field field, ctf_bits *out, sx_buf *text)
{
    ctf_pad(out, field.alignment);
    if (field.bits == 0) {
        const char *string = &"abcdefg"[test_random(seed, 8)];
        ctf_put_bytes(out, (sx_text){string, strlen(string) + 1});
        sx_buf_puts(text, string);
        return;
    }
    uint64_t high = test_random(seed, 0);
    unsigned unused = 64 - field.bits;
    ctf_put(out, high >> unused, field.bits);
    sx_value_print(text,
                   field.is_signed ? sx_int((int64_t)high >> unused) : sx_uint(high >> unused));
}

static void draw_event(uint64_t *seed, const random_class *drawn, uint64_t *time, ctf_bits *out,
                       sx_buf *text)
{
    bool extended = test_random(seed, 10) == 0;
    *time += test_random(seed, UINT64_C(1) << (extended ? 40 : drawn->time_bits));
    ctf_pad(out, 8);
    ctf_put(out, extended ? 31 : 3, drawn->id_bits);
    ctf_pad(out, extended ? 8 : drawn->time_alignment);
    ctf_put(out, 3, extended ? 32 : 0);
    ctf_put(out, *time, extended ? 64 : drawn->time_bits);
    ctf_pad(out, drawn->alignment);
    sx_buf_printf(text, "%" PRIu64 ":", *time);
    for (unsigned i = 0; i < MOST_FIELDS; i++) {
        sx_buf_puts(text, i > 0 ? "," : "");
        size_t before = text->size;
        if (i < drawn->count) {
            draw_value(seed, drawn->fields[i], out, text);
        }
        text->size = drawn->wanted >> i & 1 ? text->size : before;
    }
    sx_buf_byte(text, ' ');
}

TEST(any_layout_of_integers_and_strings_reads_back_under_any_projection)
{
    static const char *const all[] = {"f0", "f1", "f2", "f3", "f4", "f5"};
    for (uint64_t round = 1; round <= 300; round++) {
        uint64_t seed = round;
        SX_AUTO_BUF sx_buf metadata = {0};
        SX_AUTO_BUF sx_buf text = {0};
        ctf_bits bits = {.big_endian = round % 3 == 0};
        random_class drawn = draw_class(&seed, bits.big_endian, &metadata);
        uint64_t time = 0;
        for (int i = 0; i < 100; i++) {
            draw_event(&seed, &drawn, &time, &bits, &text);
        }
        const char *names[MOST_FIELDS + 1] = {0};
        for (unsigned i = 0; i < MOST_FIELDS; i++) {
            names[i] = drawn.wanted >> i & 1 ? all[i] : "absent";
        }
        const char *folder = ctf_folder(sx_buf_string(&metadata));
        ctf_save(&bits, folder, "s");
        ctf_reading reading = {.names = names, .batch_bytes = 512 + test_random(&seed, 8192)};
        ctf_open(&reading, folder);
        assert_string_equal(ctf_read(&reading, 0), sx_buf_string(&text));
        ctf_close(&reading);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(values_have_the_shapes_that_users_see),
        cmocka_unit_test(names_are_looked_for_in_the_payload_then_in_each_context),
        cmocka_unit_test(a_name_of_a_fixed_size_ends_at_its_first_nul_or_its_last_byte),
        cmocka_unit_test(a_length_or_a_tag_comes_from_the_option_that_was_chosen),
        cmocka_unit_test(a_path_from_within_an_option_may_leave_out_its_name),
        cmocka_unit_test(reals_of_every_size_and_integers_past_64_bits_are_read),
        cmocka_unit_test(ctf2_has_varints_optionals_blobs_bit_maps_and_wide_strings),
        cmocka_unit_test(hostile_lengths_are_damage),
        cmocka_unit_test(an_event_may_be_larger_than_a_batch),
        cmocka_unit_test(cycles_become_nanoseconds_exactly_and_round_down),
        cmocka_unit_test(any_layout_of_integers_and_strings_reads_back_under_any_projection),
        cmocka_unit_test(bit_fields_lie_where_the_compiler_puts_them),
        cmocka_unit_test(bit_fields_may_be_ids_lengths_tags_and_options_and_follow_a_string),
        cmocka_unit_test(a_ctf2_length_may_be_in_a_field_that_is_not_always_there),
        cmocka_unit_test(only_elements_that_really_are_empty_count_towards_their_limit),
        cmocka_unit_test(a_compressed_or_encrypted_packet_is_not_taken_for_events),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
