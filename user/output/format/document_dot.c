#include "base/text.h"
#include "output/format/containers.h"
#include "output/format/diagram.h"
#include "output/format/document.h"
#include "output/format/markup.h"
#include "output/format/prose.h"

enum {
	NODE_WIDTH = 32,
	EDGE_WIDTH = 40,
	TITLE_WIDTH = 100,
	MOST_LINES = 8, /* Graphviz refuses very long strings */
	MOST_LOG_LINES = 10,
	LONGEST_LOG_LINE = 160
};

/* `&` is escaped too, since Graphviz decodes entities in labels and then expands escapes such as \N. */
static const char *escape(struct arena *arena, const char *text)
{
	return markup_replace(arena, text, "\\\"&", (const char *const[]){"\\\\", "\\\"", "&amp;"});
}

/* Wraps and escapes a label. */
static const char *label(struct arena *arena, const char *text, size_t width)
{
	string_vec lines = prose_wrap(arena, text, width);

	if (lines.count > MOST_LINES) {
		lines.count = MOST_LINES;
		lines.items[MOST_LINES - 1] = "...";
	}
	vec_foreach(line, &lines)
		*line = escape(arena, *line);
	return text_join(arena, &lines, "\\n");
}

static const char *node_label(struct arena *arena, const struct chain_node *node)
{
	const char *name = label(arena, node->name, NODE_WIDTH), *container = container_phrase(arena, node);

	return container ? arena_printf(arena, "%s\\nin %s", name, label(arena, container, NODE_WIDTH))
	                 : name;
}

/* `title` is escaped already. An empty cluster is not drawn, so one without nodes shows `stand_in`. */
static void add_cluster(struct markup *out, size_t number, const char *kind, const char *title,
                        const struct diagram *diagram, const struct chain_node *stand_in)
{
	struct arena *arena = out->arena;

	markup_add(out, "  subgraph cluster_%zu {\n    label=\"%s\\n%s\";\n", number, kind, title);
	if (!diagram->nodes.count)
		markup_add(out, "    n%zu [shape=plaintext, label=\"%s\"];\n", number,
		           node_label(arena, stand_in));
	vec_foreach(node, &diagram->nodes)
		markup_add(out, "    n%zu_%td [shape=%s, color=%s, label=\"%s\"];\n", number,
		           node - diagram->nodes.items, node_types[node->shown->type].shape,
		           node->faint ? "gray50" : "firebrick", node_label(arena, node->shown));
	vec_foreach(edge, &diagram->edges)
		markup_add(out, "    n%zu_%zu -> n%zu_%zu [color=%s, style=%s, label=\"%s\"];\n", number,
		           edge->from, number, edge->to, edge->faint ? "gray50" : "firebrick",
		           edge->link->guessed ? "dashed" : "solid",
		           label(arena, prose_wait(arena, edge->link), EDGE_WIDTH));
	markup_add(out, "  }\n");
}

/* A unit's last run is its cause, so it goes above the chain, flush left as in a log. */
static const char *finding_title(struct arena *arena, const struct finding *finding,
                                 const struct origin *origin)
{
	const string_vec *log = &finding->log;
	struct markup title = {.arena = arena};

	markup_add(&title, "%s", label(arena, prose_verdict(arena, finding, origin), TITLE_WIDTH));
	if (finding->exit || log->count)
		markup_add(&title, "\\nLast run: %s\\l",
		           escape(arena, markup_clip(arena, finding->exit ?: "", LONGEST_LOG_LINE)));
	for (size_t i = log->count - MIN(log->count, MOST_LOG_LINES); i < log->count; i++)
		markup_add(&title, "> %s\\l",
		           escape(arena, markup_clip(arena, log->items[i], LONGEST_LOG_LINE)));
	return markup_finish(&title);
}

static void add_finding(struct markup *out, struct told *told, size_t number, const struct finding *finding,
                        const struct origin *origin)
{
	link_vec chain = tell_chain(told, out->arena, &finding->chain);
	struct diagram diagram = diagram_of(out->arena, &chain);

	add_cluster(out, number, prose_label(out->arena, finding), finding_title(out->arena, finding, origin),
	            &diagram, &(struct chain_node){.name = finding_kind_names[finding->kind]});
}

static void add_note(struct markup *out, const char *name, const char *title, const string_vec *lines)
{
	size_t shown = MIN(lines->count, MOST_LINES);

	if (!shown)
		return;
	markup_add(out, "  %s [shape=note, label=\"%s\\l", name, title);
	for (size_t i = 0; i < shown; i++)
		markup_add(out, "%s\\l", label(out->arena, lines->items[i], TITLE_WIDTH));
	if (lines->count > shown)
		markup_add(out, "and %zu more\\l", lines->count - shown);
	markup_add(out, "\"];\n");
}

/* Draws one chain for each cause. Returns how many clusters that made. */
static size_t add_answers(struct markup *out, struct told *told, const struct digest *digest)
{
	struct arena *arena = out->arena;
	string_vec also = {}, others = {};
	size_t count = 0;

	vec_foreach(item, &digest->active) {
		const struct answer *answer = *item;
		struct diagram diagram;

		if (count == MOST_DRAWN_ANSWERS || !tell_answer(told, answer)) {
			vec_push(arena, &also, prose_answer(arena, answer));
			continue;
		}
		diagram = diagram_of_answer(arena, answer);
		add_cluster(out, count++, prose_answer_label(arena, answer),
		            label(arena, prose_answer(arena, answer), TITLE_WIDTH), &diagram,
		            &answer->thread);
	}
	if (!count && digest->headline)
		vec_push(arena, &others, digest->headline);
	vec_foreach(group, &digest->resting)
		vec_push(arena, &others, digest_describe(arena, group));
	add_note(out, "also", "Also", &also);
	add_note(out, "others", count ? "Others" : "Threads", &others);
	return count;
}

const char *document_to_dot(struct arena *arena, const struct document *document)
{
	cleanup(told_free) struct told told = {};
	struct markup out = {.arena = arena};
	size_t clusters = 0;

	markup_add(&out,
	           "digraph hangsnoop {\n"
	           "  graph [fontname=\"sans-serif\", labelloc=t, color=gray70, label=\"%s\"];\n"
	           "  node [fontname=\"sans-serif\"];\n"
	           "  edge [fontname=\"sans-serif\", fontsize=11];\n",
	           label(arena, prose_tally(arena, document->tally), TITLE_WIDTH));
	if (document->digest)
		clusters = add_answers(&out, &told, document->digest);
	vec_foreach(entry, &document->ledger->entries)
		add_finding(&out, document->digest ? &told : NULL, clusters++, &entry->finding,
		            document->origin);
	vec_foreach(gap, document->gaps)
		markup_add(&out, "  gap%td [shape=note, label=\"%s\\n%s\"];\n", gap - document->gaps->items,
		           prose_gap_label(gap), label(arena, prose_gap(arena, gap), EDGE_WIDTH));
	markup_add(&out, "}\n");
	return markup_finish(&out);
}
