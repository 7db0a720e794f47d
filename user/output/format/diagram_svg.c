#include "output/format/diagram_svg.h"

#include <math.h>

#include "base/text.h"
#include "output/format/prose.h"

enum {
	BOX_WIDTH = 200,
	BOX_HEIGHT = 56,
	COLUMN_STEP = 310,
	ROW_STEP = 116,
	MARGIN = 44,
	NAME_WIDTH = 25,
	MOST_OF_CAUSE = 24,
	MOST_VICTIMS = 8,
	PATH_COLUMNS = 3,
	ARROW_LENGTH = 9,
	BOW = 44
};

struct point {
	double x;
	double y;
};

struct spot {
	struct point centre;
	int column;
	bool drawn;
};

struct layout {
	struct spot *spots; /* one for each node */
	size_t drawn;
	double left; /* the bounds of the boxes' centres; the top is 0 */
	double right;
	double bottom;
};

static void place(struct layout *layout, size_t node, int column, double row)
{
	struct point centre = {column * COLUMN_STEP, row * ROW_STEP};

	layout->spots[node] = (struct spot){centre, column, true};
	layout->left = MIN(layout->left, centre.x);
	layout->right = MAX(layout->right, centre.x);
	layout->bottom = MAX(layout->bottom, centre.y);
	layout->drawn++;
}

/* Places the cause's nodes down column 0 and up column 1, so that a cycle of any length closes
 * without a crossing. */
static void place_cause(struct layout *layout, const struct diagram *diagram)
{
	size_t count = 0;

	vec_foreach(node, &diagram->nodes)
		count += !node->victim;
	count = MIN(count, MOST_OF_CAUSE);
	for (size_t i = 0; layout->drawn < count; i++) {
		if (diagram->nodes.items[i].victim)
			continue;
		if (2 * layout->drawn < count)
			place(layout, i, 0, (double)layout->drawn);
		else
			place(layout, i, 1, (double)(count - 1 - layout->drawn) + (double)(count % 2) / 2);
	}
}

/* Places a path in rows that run to the right and to the left in turn. A long one keeps its end. */
static void place_path(struct layout *layout, const struct diagram *diagram)
{
	size_t count = MIN(diagram->nodes.count, MOST_OF_CAUSE);

	for (int i = 0; i < (int)count; i++) {
		int row = i / PATH_COLUMNS, step = i % PATH_COLUMNS;

		place(layout, diagram->nodes.count - count + i, row % 2 ? PATH_COLUMNS - 1 - step : step,
		      row);
	}
}

/* Among the undrawn victims that wait for a drawn node, picks the one whose edge ends highest, so
 * that no edges cross. */
static const struct diagram_edge *next_victim(const struct layout *layout, const struct diagram *diagram)
{
	const struct diagram_edge *best = NULL;
	const struct spot *spots = layout->spots;

	vec_foreach(edge, &diagram->edges)
		if (diagram->nodes.items[edge->from].victim && !spots[edge->from].drawn &&
		    spots[edge->to].drawn && (!best || spots[edge->to].centre.y < spots[best->to].centre.y))
			best = edge;
	return best;
}

/* Places the victims in columns -1 and 2, each on the side of the node that it waits for, and as near to
 * it as there is room. */
static void place_victims(struct layout *layout, const struct diagram *diagram)
{
	const struct diagram_edge *edge;
	double free_row[2] = {};

	for (int count = 0; count < MOST_VICTIMS && (edge = next_victim(layout, diagram)); count++) {
		const struct spot *awaited = &layout->spots[edge->to];
		bool right = awaited->column > 0;
		double row = MAX(free_row[right], awaited->centre.y / ROW_STEP);

		place(layout, edge->from, right ? 2 : -1, row);
		free_row[right] = row + 1;
	}
}

/* Where the line from a box's centre towards a point leaves the box. */
static struct point box_border(struct point centre, struct point towards)
{
	double dx = towards.x - centre.x, dy = towards.y - centre.y;
	double scale = 1 / MAX(fabs(dx) / (BOX_WIDTH / 2.0 + 3), fabs(dy) / (BOX_HEIGHT / 2.0 + 3));

	return (struct point){centre.x + dx * scale, centre.y + dy * scale};
}

static bool has_reverse(const struct diagram *diagram, const struct diagram_edge *edge)
{
	vec_foreach(other, &diagram->edges)
		if (other->from == edge->to && other->to == edge->from)
			return true;
	return false;
}

/* Routes an edge as a quadratic curve that keeps clear of the reverse edge, and of the
 * boxes between its ends. */
static void route(const struct diagram *diagram, const struct layout *layout, const struct diagram_edge *edge,
                  struct point curve[3])
{
	struct point from = layout->spots[edge->from].centre, to = layout->spots[edge->to].centre;
	double dx = to.x - from.x, dy = to.y - from.y, bow = has_reverse(diagram, edge) ? BOW : 0;

	if (edge->from == edge->to) {
		curve[0] = (struct point){from.x - BOW, from.y - BOX_HEIGHT / 2.0};
		curve[1] = (struct point){from.x, from.y - BOX_HEIGHT / 2.0 - 1.4 * BOW};
		curve[2] = (struct point){from.x + BOW, from.y - BOX_HEIGHT / 2.0 - 2};
	} else if (fabs(dx) < 1 && fabs(dy) > ROW_STEP) {
		double outwards = layout->spots[edge->from].column > 0 ? 1 : -1;

		curve[0] = (struct point){from.x + outwards * BOX_WIDTH / 2, from.y};
		curve[1] = (struct point){curve[0].x + outwards * 1.4 * BOW, from.y + dy / 2};
		curve[2] = (struct point){curve[0].x + outwards * 2, to.y};
	} else if (fabs(dx) > 1 && fabs(dy) > ROW_STEP / 2.0) {
		/* Attach away from the middle of the box's side, which is kept for horizontal edges. */
		double shift = copysign(BOX_HEIGHT / 3.0, dy);

		curve[0] = (struct point){from.x + copysign(BOX_WIDTH / 2.0, dx), from.y + shift};
		curve[1] = (struct point){from.x + dx / 2, from.y + dy / 2};
		curve[2] = (struct point){to.x - copysign(BOX_WIDTH / 2.0 + 2, dx), to.y - shift};
	} else {
		curve[1] = (struct point){from.x + dx / 2 + bow * dy / hypot(dx, dy),
		                          from.y + dy / 2 - bow * dx / hypot(dx, dy)};
		curve[0] = box_border(from, curve[1]);
		curve[2] = box_border(to, curve[1]);
	}
}

static void draw_edge(struct markup *out, const struct diagram *diagram, const struct layout *layout,
                      const struct diagram_edge *edge)
{
	struct point curve[3], middle;

	route(diagram, layout, edge, curve);
	middle = (struct point){(curve[0].x + 2 * curve[1].x + curve[2].x) / 4,
	                        (curve[0].y + 2 * curve[1].y + curve[2].y) / 4};
	markup_add(out, "<g class=\"edge%s%s\"><title>%s %s</title>", edge->faint ? " victim" : "",
	           edge->link->guessed ? " guessed" : "", markup_html(out, edge->link->from.name),
	           markup_html(out, prose_wait(out->arena, edge->link)));
	markup_add(out, "<path d=\"M%.0f %.0fQ%.0f %.0f %.0f %.0f\"/>", curve[0].x, curve[0].y, curve[1].x,
	           curve[1].y, curve[2].x, curve[2].y);
	markup_add(out,
	           "<polygon points=\"1,0 -%d,-5 -%d,5\" transform=\"translate(%.0f %.0f) rotate(%.0f)\"/>",
	           ARROW_LENGTH, ARROW_LENGTH, curve[2].x, curve[2].y,
	           atan2(curve[2].y - curve[1].y, curve[2].x - curve[1].x) * 180 / M_PI);
	markup_add(out,
	           "<circle cx=\"%.0f\" cy=\"%.0f\" r=\"10\"/><text x=\"%.0f\" y=\"%.0f\">%td</text></g>\n",
	           middle.x, middle.y, middle.x, middle.y, edge - diagram->edges.items + 1);
}

/* Wraps a name without splitting "pid 185": a number that would be alone on the second line
 * takes a word with it. */
static string_vec name_lines(struct arena *arena, const char *name)
{
	string_vec lines = prose_wrap(arena, name, NAME_WIDTH);

	if (lines.count == 2 && !lines.items[1][strspn(lines.items[1], "0123456789")] &&
	    strchr(lines.items[0], ' '))
		return prose_wrap(arena, name, MAX(strlen(lines.items[0]), NAME_WIDTH / 2) - 1);
	return lines;
}

static void draw_node(struct markup *out, const struct diagram_node *node, struct point centre)
{
	const struct chain_node *shown = node->shown;
	string_vec lines = name_lines(out->arena, shown->name);

	markup_add(out, "<g class=\"node%s\" transform=\"translate(%.0f %.0f)\"><title>%s</title>",
	           node->faint ? " victim" : "", centre.x, centre.y, markup_html(out, shown->name));
	markup_add(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"6\"/>", -BOX_WIDTH / 2,
	           -BOX_HEIGHT / 2, BOX_WIDTH, BOX_HEIGHT);
	markup_add(out, "<text class=\"type\" y=\"%d\">%s%s</text>", lines.count > 1 ? -16 : -10,
	           node_type_names[shown->type],
	           shown->count > 1
	                   ? arena_printf(out->arena, ", %s alike", prose_number(out->arena, shown->count))
	                   : "");
	markup_add(out, "<text y=\"%d\">%s</text>", lines.count > 1 ? 0 : 7,
	           markup_html(out, lines.items[0]));
	if (lines.count > 1)
		markup_add(out, "<text y=\"15\">%s%s</text>", markup_html(out, lines.items[1]),
		           lines.count > 2 ? "&#8230;" : "");
	markup_add(out, "</g>\n");
}

void diagram_to_svg(struct markup *out, const struct diagram *diagram)
{
	struct layout layout = {.spots = arena_array(out->arena, struct spot, diagram->nodes.count)};
	double width;

	if (diagram->is_path)
		place_path(&layout, diagram);
	else
		place_cause(&layout, diagram);
	place_victims(&layout, diagram);
	if (!layout.drawn)
		return;
	width = layout.right - layout.left + BOX_WIDTH + 2 * MARGIN;
	markup_add(
		out,
		"<figure><svg role=\"img\" aria-label=\"Who waits for whom, as listed below\" width=\"%.0f\" "
		"viewBox=\"%.0f %d %.0f %.0f\">\n",
		width, layout.left - BOX_WIDTH / 2.0 - MARGIN, -BOX_HEIGHT / 2 - MARGIN, width,
		layout.bottom + BOX_HEIGHT + 2 * MARGIN);
	for (size_t i = 0; i < diagram->nodes.count; i++)
		if (layout.spots[i].drawn)
			draw_node(out, &diagram->nodes.items[i], layout.spots[i].centre);
	vec_foreach(edge, &diagram->edges)
		if (layout.spots[edge->from].drawn && layout.spots[edge->to].drawn)
			draw_edge(out, diagram, &layout, edge);
	markup_add(out, "</svg>");
	if (layout.drawn < diagram->nodes.count)
		markup_add(out,
		           "<figcaption class=\"soft\">%s more are not drawn, but are listed "
		           "below.</figcaption>",
		           prose_number(out->arena, (int64_t)(diagram->nodes.count - layout.drawn)));
	markup_add(out, "</figure>\n");
}
