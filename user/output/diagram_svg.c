#include "output/diagram_svg.h"

#include <math.h>

#include "base/text.h"
#include "output/prose.h"

enum {
	BOX_WIDTH = 200,
	BOX_HEIGHT = 56,
	COLUMN_STEP = 310,
	ROW_STEP = 116,
	MARGIN = 44,
	NAME_WIDTH = 26,
	MOST_OF_CAUSE = 24,
	MOST_VICTIMS = 6,
	ARROW_LENGTH = 9,
	BOW = 44
};

struct point {
	double x;
	double y;
};

struct layout {
	struct point *centres; /* x is 0 for a node that is left out */
	struct point size;
	size_t left_out;
};

static void place(struct layout *layout, size_t node, double column, double row)
{
	struct point centre = {MARGIN + BOX_WIDTH / 2.0 + column * COLUMN_STEP,
	                       MARGIN + BOX_HEIGHT / 2.0 + row * ROW_STEP};

	layout->centres[node] = centre;
	layout->size.x = MAX(layout->size.x, centre.x + BOX_WIDTH / 2.0 + MARGIN);
	layout->size.y = MAX(layout->size.y, centre.y + BOX_HEIGHT / 2.0 + MARGIN);
}

/* The cause runs down one column and up the next, so a cycle of any length closes without a crossing. */
static struct layout lay_out(struct arena *arena, const struct diagram *diagram)
{
	struct layout layout = {.centres = arena_array(arena, struct point, diagram->nodes.count)};
	size_t of_cause = 0, placed = 0, victims = 0, rows;

	vec_foreach(node, &diagram->nodes)
		of_cause += !node->victim;
	of_cause = MIN(of_cause, MOST_OF_CAUSE);
	rows = (of_cause + 1) / 2;
	for (size_t i = 0; i < diagram->nodes.count; i++) {
		bool victim = diagram->nodes.items[i].victim;
		double first_column = of_cause < diagram->nodes.count &&
		                      diagram->nodes.items[diagram->nodes.count - 1].victim;

		if (victim ? victims == MOST_VICTIMS : placed == of_cause)
			layout.left_out++;
		else if (victim)
			place(&layout, i, 0, (double)victims++);
		else if (placed < rows)
			place(&layout, i, first_column, (double)placed++);
		else
			place(&layout, i, first_column + 1,
			      (double)(of_cause - ++placed) + (double)(of_cause % 2) / 2);
	}
	return layout;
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

/* A quadratic curve. It bows to avoid the edge that comes back, or the boxes between its ends. */
static void route(const struct diagram *diagram, const struct layout *layout, const struct diagram_edge *edge,
                  struct point curve[3])
{
	struct point from = layout->centres[edge->from], to = layout->centres[edge->to];
	double dx = to.x - from.x, dy = to.y - from.y, bow = has_reverse(diagram, edge) ? BOW : 0;

	if (edge->from == edge->to) {
		curve[0] = (struct point){from.x - BOW, from.y - BOX_HEIGHT / 2.0};
		curve[1] = (struct point){from.x, from.y - BOX_HEIGHT / 2.0 - 1.4 * BOW};
		curve[2] = (struct point){from.x + BOW, from.y - BOX_HEIGHT / 2.0 - 2};
	} else if (fabs(dx) < 1 && fabs(dy) > ROW_STEP) {
		curve[0] = (struct point){from.x - BOX_WIDTH / 2.0, from.y};
		curve[1] = (struct point){from.x - BOX_WIDTH / 2.0 - 1.4 * BOW, from.y + dy / 2};
		curve[2] = (struct point){to.x - BOX_WIDTH / 2.0 - 2, to.y};
	} else if (fabs(dx) > COLUMN_STEP) {
		/* Through the lane below the nearer box of the cause. */
		curve[0] = (struct point){from.x + BOX_WIDTH / 2.0,
		                          from.y + (dy > 0 ? 1 : -1) * BOX_HEIGHT / 2.0};
		curve[1] = (struct point){from.x + dx / 2, 2 * (from.y + (dy > 0 ? 1 : -1) * ROW_STEP / 2.0) -
		                                                   from.y - dy / 2};
		curve[2] = box_border(to, curve[1]);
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
	markup_add(out, "<g class=\"edge%s%s\"><title>%s %s</title>", edge->link->victim ? " victim" : "",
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

static void draw_node(struct markup *out, const struct diagram_node *node, struct point centre)
{
	const struct party *party = node->party;
	string_vec lines = prose_wrap(out->arena, party->name, NAME_WIDTH);

	markup_add(out, "<g class=\"node%s\" transform=\"translate(%.0f %.0f)\"><title>%s</title>",
	           node->victim ? " victim" : "", centre.x, centre.y, markup_html(out, party->name));
	markup_add(out, "<rect x=\"%d\" y=\"%d\" width=\"%d\" height=\"%d\" rx=\"6\"/>", -BOX_WIDTH / 2,
	           -BOX_HEIGHT / 2, BOX_WIDTH, BOX_HEIGHT);
	markup_add(out, "<text class=\"type\" y=\"%d\">%s%s</text>", lines.count > 1 ? -16 : -10,
	           party_type_names[party->type],
	           party->count > 1
	                   ? arena_printf(out->arena, ", %s alike", prose_number(out->arena, party->count))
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
	struct layout layout;

	if (!diagram->nodes.count)
		return;
	layout = lay_out(out->arena, diagram);
	markup_add(
		out,
		"<figure><svg role=\"img\" aria-label=\"Who waits for whom, as listed below\" width=\"%.0f\" "
		"height=\"%.0f\">\n",
		layout.size.x, layout.size.y);
	for (size_t i = 0; i < diagram->nodes.count; i++)
		if (layout.centres[i].x > 0)
			draw_node(out, &diagram->nodes.items[i], layout.centres[i]);
	vec_foreach(edge, &diagram->edges)
		if (layout.centres[edge->from].x > 0 && layout.centres[edge->to].x > 0)
			draw_edge(out, diagram, &layout, edge);
	markup_add(out, "</svg>");
	if (layout.left_out)
		markup_add(out,
		           "<figcaption class=\"soft\">%s more are not drawn, but are listed "
		           "below.</figcaption>",
		           prose_number(out->arena, (int64_t)layout.left_out));
	markup_add(out, "</figure>\n");
}
