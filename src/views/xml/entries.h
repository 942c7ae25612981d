/* The tracks of an XML view. A graph's config is its sx_xml_view. */
#ifndef SX_VIEWS_XML_ENTRIES_H
#define SX_VIEWS_XML_ENTRIES_H
#include "analyses/xml/document.h"
#include "views/graph.h"

typedef struct sx_xml_view {
    const sx_xml_element *root; /* Of its file. */
    const sx_xml_element *element;
} sx_xml_view;

bool sx_xml_view_applies(const sx_graph *graph, const sx_store *store);
sx_status sx_xml_view_tracks(const sx_graph *graph, const sx_store *store, uint32_t part,
                             uint32_t root, sx_tracks *tracks, sx_error *err);

#endif
