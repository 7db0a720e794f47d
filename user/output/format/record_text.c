#include "output/format/record_text.h"

#include "output/format/diagram.h"
#include "output/format/prose.h"

enum {
	MOST_STACKS = 8,
	MOST_VICTIMS = 20
};

/* After answers, which have shown the stacks that matter most, they are brief and only the cause's. */
static void print_stacks(struct printer *printer, struct told *told, const struct finding *finding)
{
	struct diagram diagram = diagram_of(printer->arena, &finding->chain);
	int count = 0;

	printer->heading = "Stacks";
	vec_foreach(node, &diagram.nodes) {
		if (!node->shown->stack.frames.count || (told && node->victim) ||
		    !tell_stack(told, node->shown) || ++count > MOST_STACKS)
			continue;
		print_row(printer, NULL, node->shown->name);
		print_stack(printer, &node->shown->stack, told != NULL);
		print_creator(printer, node->shown);
	}
	print_rest(printer, count, MOST_STACKS);
}

/* A unit's own last words are its cause, so they come before the chain. */
static void print_last_run(struct printer *printer, const struct finding *finding)
{
	printer->heading = "Last run";
	if (finding->exit)
		print_row(printer, NULL, finding->exit);
	printer->heading = "Journal";
	vec_foreach(line, &finding->log)
		print_row(printer, NULL, *line);
	if (finding->exit || finding->log.count)
		print_line_end(printer);
}

static void print_timeline(struct printer *printer, const struct finding *finding)
{
	struct arena *arena = printer->arena;

	printer->heading = "Timeline";
	vec_foreach(event, &finding->timeline) {
		print_row(printer, NULL,
		          arena_printf(arena, "%s %s", prose_event_offset(arena, finding, event),
		                       event_describe(arena, event)));
		print_stack(printer, &event->stack, false);
	}
}

/* A link from a process to its own thread is obvious to the reader, so it is not listed. */
static bool is_about_own_thread(const struct link *link)
{
	return link->from.type == NODE_PROCESS && link->to.type == NODE_THREAD &&
	       link->from.pid == link->to.pid && link->from.count <= 1;
}

static void print_victims(struct printer *printer, const link_vec *chain)
{
	int64_t all = 0, shown = 0, rows = 0;

	printer->heading = "Also stuck";
	vec_foreach(link, chain) {
		if (!link->victim || is_about_own_thread(link))
			continue;
		all += MAX(link->from.count, 1);
		if (++rows > MOST_VICTIMS)
			continue;
		shown = all;
		print_row(printer, NULL,
		          arena_printf(printer->arena, "%s %s", link->from.name,
		                       prose_wait(printer->arena, link)));
	}
	print_rest(printer, all, shown);
}

static void print_advice(struct printer *printer, struct told *told, const struct finding *finding)
{
	printer->heading = "Note";
	vec_foreach(note, &finding->notes)
		print_once(printer, told, *note);
	print_unblock(printer, told, finding->unblock, finding->unblock_effect);
	printer->heading = "Fix";
	print_once(printer, told, finding->fix);
}

static void print_finding(struct printer *printer, struct told *told, const struct finding *finding)
{
	const char *colour = finding->certainty == CERTAINTY_PROVEN ? RED : YELLOW;
	link_vec chain = tell_chain(told, printer->arena, &finding->chain), cause = {};

	vec_foreach(link, &chain)
		if (!link->victim)
			vec_push(printer->arena, &cause, *link);
	print_headline(printer, printer->origin->now, finding->accepted ? BOLD : colour,
	               prose_label(printer->arena, finding),
	               prose_verdict(printer->arena, finding, printer->origin));
	if (cause.count || !told)
		print_line_end(printer);
	print_last_run(printer, finding);
	print_chain(printer, &cause, SIZE_MAX);
	printer->heading = "Container";
	print_containers(printer, told, NULL, &finding->chain);
	print_stacks(printer, told, finding);
	print_timeline(printer, finding);
	print_victims(printer, &chain);
	print_advice(printer, told, finding);
	printer->heading = "Finding";
	print_row(printer, DIM,
	          arena_printf(printer->arena, "%s, id %s, fingerprint %s, site %s",
	                       finding_kind_names[finding->kind], finding->id, finding->fingerprint,
	                       finding->site));
	print_line_end(printer);
}

static void print_gap(struct printer *printer, const struct gap *gap)
{
	print_headline(printer, printer->origin->now, gap->blind ? YELLOW : BOLD, prose_gap_label(gap),
	               prose_gap(printer->arena, gap));
	printer->heading = "Remedy";
	if (gap->remedy)
		print_row(printer, NULL, gap->remedy);
	printer->heading = "Accept";
	if (gap->fingerprint && !gap->accepted)
		print_row(printer, NULL,
		          arena_printf(printer->arena,
		                       "once you have checked it, put %s in the --accept file",
		                       gap_fingerprint(printer->arena, gap)));
}

const char *record_to_text(struct arena *arena, const struct record *record, struct text_style style)
{
	struct printer printer = {arena, style, .origin = record->origin};
	nsec_t now = record->origin->now;

	switch (record->type) {
	case RECORD_READY:
		print_headline(&printer, now, BOLD, "WATCHING", prose_probes(arena, record->probes));
		break;
	case RECORD_EVENT:
		print_headline(&printer, record->event->time ?: now, NULL, NULL,
		               event_describe(arena, record->event));
		break;
	case RECORD_WAIT: /* answers are laid out together, by print_answers() */
		break;
	case RECORD_FINDING:
		print_finding(&printer, record->told, record->finding);
		break;
	case RECORD_RESOLVED:
		print_headline(&printer, now, record->resolution == RESOLVED_UNOBSERVABLE ? YELLOW : GREEN,
		               arena_printf(arena, "RESOLVED (%s)", resolution_names[record->resolution]),
		               prose_resolution(arena, record));
		break;
	case RECORD_COVERAGE:
		print_gap(&printer, record->gap);
		break;
	case RECORD_SUMMARY:
		print_headline(&printer, now, record->tally->complete ? NULL : YELLOW, NULL,
		               prose_tally(arena, record->tally));
		break;
	}
	return printer_finish(&printer);
}
