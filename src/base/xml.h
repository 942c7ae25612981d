/*
 * Reading XML (libxml2), as a stream or as a small tree. A DOCTYPE is refused, so there are no
 * entities but XML's own five, and nothing is fetched. Names lose their namespace prefix, and all
 * text is UTF-8. Errors read "NAME:LINE: cause". One thread at a time uses a parser.
 */
#ifndef SX_BASE_XML_H
#define SX_BASE_XML_H
#include "base/arena.h"
#include "base/text.h"

enum {
    SX_MAX_XML_DEPTH = 128,
    SX_MAX_XML_ATTRIBUTES = 4096,
};

typedef struct sx_xml_attribute {
    const char *name;
    const char *value;
} sx_xml_attribute;

typedef struct sx_xml_element {
    const char *name;
    uint64_t line; /* On which its start tag ends, from 1. */
    size_t depth;  /* 0 for the root. */
    const sx_xml_attribute *attributes;
    size_t attribute_count;
    /* In a tree only. */
    const char *text; /* What stands directly inside it, trimmed. */
    const struct sx_xml_element *children;
    const struct sx_xml_element *next;
} sx_xml_element;

/* The attribute's value, or NULL. */
const char *sx_xml_get(const sx_xml_element *element, const char *name);

/* What each is given lives only during the call. A failure stops the parser, and is handed on. */
typedef struct sx_xml_handler {
    sx_status (*start)(void *user, const sx_xml_element *element, sx_error *err);
    sx_status (*end)(void *user, size_t depth, sx_error *err);
    /* Optional. One text may come in several pieces. */
    sx_status (*text)(void *user, sx_text piece, sx_error *err);
} sx_xml_handler;

typedef struct sx_xml_parser sx_xml_parser;

/* Borrows the name and the handler. */
sx_status sx_xml_create(const char *name, const sx_xml_handler *handler, void *user,
                        sx_xml_parser **out, sx_error *err);
/*
 * Parses the next bytes, which may be cut anywhere. They are as sx_input_to_utf8 leaves them.
 * SX_ECORRUPT if the document is not well formed. The first failure sticks.
 */
sx_status sx_xml_feed(sx_xml_parser *parser, sx_text bytes, bool last, sx_error *err);
/* Accepts NULL. */
void sx_xml_free(sx_xml_parser *parser);

/* A whole document, such as sx_file_load_text gives, as a tree in the arena. */
sx_status sx_xml_parse(const char *name, sx_text document, sx_arena *arena,
                       const sx_xml_element **root, sx_error *err);

#endif
