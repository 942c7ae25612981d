#include "base/xml.h"
#include "support/test.h"

TEST(a_tree_has_attributes_texts_and_lines)
{
    SX_AUTO_ARENA sx_arena arena = {0};
    const sx_xml_element *root;
    sx_text document = SX_LITERAL("\n<?xml version='1.0' encoding='ISO-8859-1'?>\n"
                                  "<n:a xmlns:n='urn:n' x='1 &amp;&amp; &amp;#38; &lt; caf\xe9'>\n"
                                  " one <b><![CDATA[<in>]]><d/></b>&amp;\n<c/></n:a>");
    ASSERT_OK(sx_xml_parse("f", document, &arena, &root, err));
    assert_string_equal(root->name, "a");
    assert_string_equal(sx_xml_get(root, "x"), "1 && &#38; < caf\xc3\xa9");
    assert_null(sx_xml_get(root, "y"));
    assert_string_equal(root->text, "one &");
    assert_string_equal(root->children->text, "<in>");
    assert_null(root->children->children->next);
    const sx_xml_element *last = root->children->next;
    assert_string_equal(last->name, "c");
    assert_int_equal(last->line, 5);
    assert_null(last->children);
}

static sx_status parse(const char *document, sx_error *err)
{
    SX_AUTO_ARENA sx_arena arena = {0};
    const sx_xml_element *root;
    return sx_xml_parse("f", sx_text_of(document), &arena, &root, err);
}

TEST(faults_give_the_line_and_the_cause)
{
    ASSERT_FAILS(parse("<a>\n<b></a>", err), SX_ECORRUPT, "f:2: Opening and ending tag mismatch");
    ASSERT_FAILS(parse("<a>\n<b/>", err), SX_ECORRUPT, "cut off");
    ASSERT_FAILS(parse("", err), SX_ECORRUPT, "f:1: ");
    ASSERT_FAILS(parse("<a>&e;</a>", err), SX_ECORRUPT, "'e' not defined");
    ASSERT_FAILS(parse("<!DOCTYPE a [<!ENTITY e 'x'>]><a b='&e;'/>", err), SX_ECORRUPT, "DOCTYPE");
}

TEST(deep_nesting_is_refused)
{
    SX_AUTO_BUF sx_buf document = {0};
    for (int i = 0; i <= SX_MAX_XML_DEPTH; i++) {
        sx_buf_puts(&document, "<a>");
    }
    ASSERT_FAILS(parse(sx_buf_string(&document), err), SX_ELIMIT, "128 levels");
}

TEST(too_many_attributes_are_refused_before_their_tag_ends)
{
    SX_AUTO_BUF sx_buf document = {0};
    sx_buf_puts(&document, "<a");
    for (int i = 0; i < SX_MAX_XML_ATTRIBUTES; i++) {
        sx_buf_printf(&document, " a%d='\"one\" > \"two\"'", i);
    }
    size_t full = document.size;
    sx_buf_puts(&document, "/>");
    ASSERT_OK(parse(sx_buf_string(&document), err));
    document.size = full;
    sx_buf_puts(&document, " more=''");
    sx_xml_parser *parser;
    ASSERT_OK(sx_xml_create("f", &(sx_xml_handler){0}, NULL, &parser, err));
    ASSERT_FAILS(sx_xml_feed(parser, sx_buf_text(&document), false, err), SX_ELIMIT, "4096");
    sx_xml_free(parser);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tree_has_attributes_texts_and_lines),
        cmocka_unit_test(faults_give_the_line_and_the_cause),
        cmocka_unit_test(deep_nesting_is_refused),
        cmocka_unit_test(too_many_attributes_are_refused_before_their_tag_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
