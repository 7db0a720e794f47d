#include "base/text.h"
#include "output/format/diagram.h"
#include "output/format/document.h"
#include "output/format/markup.h"
#include "output/format/prose.h"

enum {
	NODE_WIDTH = 32,
	EDGE_WIDTH = 40,
	TITLE_WIDTH = 100,
	MOST_LINES = 8 /* Graphviz refuses very long strings */
};

/* Wraps and escapes a label. `&` is escaped too, since Graphviz decodes entities in labels and then expands
 * escapes such as \N. */
static const char *label(struct arena *arena, const char *text, size_t width)
{
	string_vec lines = prose_wrap(arena, text, width);

	if (lines.count > MOST_LINES) {
		lines.count = MOST_LINES;
		lines.items[MOST_LINES - 1] = "...";
	}
	vec_foreach(line, &lines)
		*line = markup_replace(arena, *line, "\\\"&", (const char *const[]){"\\\\", "\\\"", "&amp;"});
	return text_join(arena, &lines, "\\n");
}

static void add_finding(struct markup *out, const struct ledger_entry *entry, size_t number,
                        const struct origin *origin)
{
	const struct finding *finding = &entry->finding;
	struct arena *arena = out->arena;
	struct diagram diagram = diagram_of(arena, &finding->chain);

	markup_add(out, "  subgraph cluster_%zu {\n    label=\"%s\\n%s\";\n", number,
	           prose_label(arena, finding),
	           label(arena, prose_verdict(arena, finding, origin), TITLE_WIDTH));
	/* An empty cluster is not drawn. */
	if (!diagram.nodes.count)
		markup_add(out, "    n%zu [shape=plaintext, label=\"%s\"];\n", number,
		           finding_kind_names[finding->kind]);
	vec_foreach(node, &diagram.nodes)
		markup_add(out, "    n%zu_%td [shape=%s, color=%s, label=\"%s\"];\n", number,
		           node - diagram.nodes.items, node_types[node->shown->type].shape,
		           node->victim ? "gray50" : "firebrick",
		           label(arena, node->shown->name, NODE_WIDTH));
	vec_foreach(edge, &diagram.edges)
		markup_add(out, "    n%zu_%zu -> n%zu_%zu [color=%s, style=%s, label=\"%s\"];\n", number,
		           edge->from, number, edge->to, edge->link->victim ? "gray50" : "firebrick",
		           edge->link->guessed ? "dashed" : "solid",
		           label(arena, prose_wait(arena, edge->link), EDGE_WIDTH));
	markup_add(out, "  }\n");
}

const char *document_to_dot(struct arena *arena, const struct document *document)
{
	struct markup out = {.arena = arena};

	markup_add(&out,
	           "digraph hangsnoop {\n"
	           "  graph [fontname=\"sans-serif\", labelloc=t, color=gray70, label=\"%s\"];\n"
	           "  node [fontname=\"sans-serif\"];\n"
	           "  edge [fontname=\"sans-serif\", fontsize=11];\n",
	           label(arena, prose_tally(arena, document->tally), TITLE_WIDTH));
	for (size_t i = 0; i < document->ledger->entries.count; i++)
		add_finding(&out, &document->ledger->entries.items[i], i, document->origin);
	vec_foreach(gap, document->gaps)
		markup_add(&out, "  gap%td [shape=note, label=\"%s\\n%s\"];\n", gap - document->gaps->items,
		           prose_gap_label(gap), label(arena, prose_gap(arena, gap), EDGE_WIDTH));
	markup_add(&out, "}\n");
	return markup_finish(&out);
}
