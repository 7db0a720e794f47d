#include <ctype.h>

#include "base/clock.h"
#include "base/text.h"
#include "output/format/containers.h"
#include "output/format/diagram_svg.h"
#include "output/format/document.h"
#include "output/format/prose.h"

/* The Content Security Policy names the style sheet by its hash, so nothing else on the page can style it or
 * load anything. After a change to the sheet, tests/output/test_documents.py gives the new hash. */
#define POLICY                                                                \
	"default-src 'none'; base-uri 'none'; form-action 'none'; style-src " \
	"'sha256-gcB4kUVtyNFi8zPjuJ3EZp8Vgs2Cx19+vcdSkB5kv30='"

static const char style[] =
	":root{color-scheme:light "
	"dark;--page:#f6f7f9;--card:#fff;--ink:#1b1f24;--soft:#57606a;--rule:#d5dae0;"
	"--proven:#b3261e;--doubt:#8a5a00;--tint:#fdf1f0}"
	"@media(prefers-color-scheme:dark){:root{--page:#111418;--card:#1a1f26;--ink:#e6e9ee;--soft:#9aa5b1;"
	"--rule:#39424e;--proven:#ff8a80;--doubt:#f0c05a;--tint:#33211f}}"
	"body{margin:0 auto;padding:1.5rem 1rem;max-width:62rem;background:var(--page);color:var(--ink);"
	"font:15px/1.5 system-ui,sans-serif;overflow-wrap:anywhere}"
	"h1{font-size:1.4rem;margin:0}h2{font-size:1.15rem;margin:0}h3{font-size:1rem;margin:1.4rem 0 .4rem}"
	"p{margin:.4rem 0}.soft{color:var(--soft)}"
	"section{margin:1.2rem 0;padding:1.1rem 1.3rem;background:var(--card);border:1px solid var(--rule);"
	"border-radius:8px}"
	".label{display:block;font-size:.85rem;letter-spacing:.04em;color:var(--doubt)}"
	".proven .label{color:var(--proven)}.accepted .label{color:var(--soft)}"
	"code,pre{font:13px/1.5 ui-monospace,monospace}"
	"pre{margin:.4rem 0;padding:.6rem "
	".8rem;white-space:pre-wrap;background:var(--page);border-radius:6px}"
	".command{user-select:all}ol,ul{margin:.3rem 0;padding-left:2rem}summary{cursor:pointer}"
	"td summary{font:13px/1.5 ui-monospace,monospace;color:var(--soft)}"
	"table{border-collapse:collapse;width:100%}"
	"td{padding:.3rem .8rem .3rem 0;vertical-align:top;border-top:1px solid var(--rule)}"
	"td:first-child{white-space:nowrap;width:1%}"
	"figure{margin:0}svg{display:block;max-width:100%;margin:auto;font:12px ui-monospace,monospace}"
	"svg text{fill:var(--ink);text-anchor:middle;dominant-baseline:central}"
	"svg .type{fill:var(--soft);font-size:10px}svg g{color:var(--proven)}svg .victim{color:var(--soft)}"
	"svg rect{fill:var(--tint);stroke:currentColor}svg .victim rect,svg circle{fill:var(--card)}"
	"svg circle{stroke:currentColor}svg path{fill:none;stroke:currentColor;stroke-width:1.6}"
	"svg polygon{fill:currentColor}svg .guessed path{stroke-dasharray:5 4}";

/* Links are numbered as in the diagram. The victims come last. */
static void add_links(struct markup *out, const link_vec *chain, bool tells_victims)
{
	const char *heading = NULL;

	vec_foreach(link, chain) {
		const char *wanted = tells_victims && link->victim ? "Also stuck" : "Who waits for whom";

		if (!text_is(heading, wanted))
			markup_add(out, "%s<h3>%s</h3>\n<ol>\n", heading ? "</ol>\n" : "", wanted);
		heading = wanted;
		markup_add(out, "<li value=\"%td\"><b>%s</b> %s</li>\n", link - chain->items + 1,
		           markup_html(out, link->from.name), markup_html(out, prose_wait(out->arena, link)));
	}
	if (heading)
		markup_add(out, "</ol>\n");
}

static void add_containers(struct markup *out, struct told *told, const struct chain_node *first,
                           const link_vec *chain)
{
	string_vec sentences = container_sentences(out->arena, told, first, chain);

	vec_foreach(sentence, &sentences)
		markup_add(out, "<p>%s</p>\n", markup_html(out, *sentence));
}

/* A unit's own last words are its cause, so they come before the chain. */
static void add_last_run(struct markup *out, const struct finding *finding)
{
	if (finding->exit || finding->log.count)
		markup_add(out, "<h3>Last run</h3>\n");
	if (finding->exit)
		markup_add(out, "<p>%s</p>\n", markup_html(out, finding->exit));
	if (!finding->log.count)
		return;
	markup_add(out, "<pre>");
	vec_foreach(line, &finding->log)
		markup_add(out, "%s\n", markup_html(out, *line));
	markup_add(out, "</pre>\n");
}

static void add_unblock(struct markup *out, struct told *told, const char *command, const char *effect)
{
	if (!tell_unblock(told, command, effect))
		return;
	markup_add(out, "<h3>Unblock</h3>\n");
	if (command && *command)
		markup_add(out, "<pre class=\"command\">%s</pre>\n", markup_html(out, command));
	if (effect)
		markup_add(out, "<p%s>%s</p>\n", command && *command ? " class=\"soft\"" : "",
		           markup_html(out, effect));
}

static void add_fix_and_notes(struct markup *out, struct told *told, const char *fix, const string_vec *notes)
{
	int count = 0;

	if (fix && tell_text(told, fix))
		markup_add(out, "<h3>Fix</h3>\n<p>%s</p>\n", markup_html(out, fix));
	vec_foreach(note, notes)
		if (tell_text(told, *note))
			markup_add(out, "%s<p>%s</p>\n", count++ ? "" : "<h3>Notes</h3>\n",
			           markup_html(out, *note));
}

static void add_stack(struct markup *out, const struct stack *stack, const char *title, bool unfolded)
{
	if (!stack->frames.count)
		return;
	markup_add(out, "<details%s><summary>%s</summary><pre>", unfolded ? " open" : "",
	           markup_html(out, title));
	vec_foreach(frame, &stack->frames) {
		markup_add(out, "#%-2td %s<span class=\"soft\">%s", frame - stack->frames.items,
		           markup_html(out, frame_name(out->arena, frame)),
		           markup_html(out, prose_place(out->arena, frame->file, frame->line)));
		if (frame->function && frame->module)
			markup_add(out, "  %s+%#" PRIx64, markup_html(out, path_name(frame->module)),
			           frame->offset);
		markup_add(out, "</span>\n");
	}
	markup_add(out, "%s</pre></details>\n", stack->complete ? "" : "(cut short)");
}

static void add_timeline(struct markup *out, const struct finding *finding, const struct origin *origin)
{
	if (!finding->timeline.count)
		return;
	markup_add(out, "<h3>Timeline <span class=\"soft\">from %s</span></h3>\n<table>\n",
	           wall_time_format(out->arena, finding->timeline.items[0].time + origin->wall_offset));
	vec_foreach(event, &finding->timeline) {
		markup_add(out, "<tr><td><code>%s</code></td><td>%s",
		           prose_event_offset(out->arena, finding, event),
		           markup_html(out, event_describe(out->arena, event)));
		add_stack(out, &event->stack, prose_stack(out->arena, &event->stack), false);
		markup_add(out, "</td></tr>\n");
	}
	markup_add(out, "</table>\n");
}

static void add_stacks(struct markup *out, struct told *told, const struct diagram *diagram)
{
	int count = 0;

	vec_foreach(node, &diagram->nodes) {
		if (!node->shown->stack.frames.count || !tell_stack(told, node->shown))
			continue;
		if (!count++)
			markup_add(out, "<h3>Stacks</h3>\n");
		add_stack(out, &node->shown->stack, node->shown->name,
		          !node->faint || (node->victim && count == 1));
	}
}

/* The thread's stack may be in no link, and so may the cause's. */
static void add_answer_stacks(struct markup *out, struct told *told, const struct answer *answer,
                              struct diagram diagram)
{
	struct diagram all = {};

	vec_push(out->arena, &all.nodes,
	         (struct diagram_node){.shown = &answer->thread,
	                               .faint = diagram.nodes.count > 2 && diagram.nodes.items[0].faint});
	vec_foreach(node, &diagram.nodes)
		vec_push(out->arena, &all.nodes, *node);
	vec_push(out->arena, &all.nodes, (struct diagram_node){.shown = &answer->cause_node});
	add_stacks(out, told, &all);
}

static void add_answer(struct markup *out, struct told *told, const struct answer *answer)
{
	struct diagram diagram = diagram_of_answer(out->arena, answer);

	markup_add(out, "<section>\n<h2><span class=\"label\">%s</span> %s</h2>\n",
	           prose_answer_label(out->arena, answer),
	           markup_html(out, prose_answer(out->arena, answer)));
	add_containers(out, told, &answer->thread, &answer->chain);
	diagram_to_svg(out, &diagram);
	add_links(out, &answer->chain, false);
	add_unblock(out, told, answer->unblock, answer->unblock_effect);
	add_fix_and_notes(out, told, answer->fix, &answer->notes);
	add_answer_stacks(out, told, answer, diagram);
	markup_add(out, "</section>\n");
}

/* A line of a list, which unfolds to the thread's stack. */
static void add_line(struct markup *out, struct told *told, const char *text, const struct chain_node *thread)
{
	if (thread->stack.frames.count && tell_stack(told, thread))
		add_stack(out, &thread->stack, text, false);
	else
		markup_add(out, "<p>%s</p>\n", markup_html(out, text));
	add_containers(out, told, thread, &(link_vec){});
}

static void add_answers(struct markup *out, struct told *told, const struct digest *digest)
{
	struct markup also = {.arena = out->arena};
	int count = 0;

	vec_foreach(answer, &digest->active) {
		if (count < MOST_DRAWN_ANSWERS && tell_answer(told, *answer)) {
			add_answer(out, told, *answer);
			count++;
		} else {
			add_line(&also, told, prose_answer(out->arena, *answer), &(*answer)->thread);
		}
	}
	if (also.pieces.count)
		markup_add(out, "<section>\n<h2>Also waiting</h2>\n%s</section>\n", markup_finish(&also));
	if (!digest->headline || (count && !digest->resting.count))
		return;
	markup_add(out, "<section>\n<h2>%s</h2>\n",
	           count ? "Other threads" : markup_html(out, digest->headline));
	vec_foreach(group, &digest->resting)
		add_line(out, told, digest_describe(out->arena, group), &group->first->thread);
	markup_add(out, "</section>\n");
}

static void add_finding(struct markup *out, struct told *told, const struct ledger_entry *entry,
                        const struct origin *origin)
{
	const struct finding *finding = &entry->finding;
	link_vec chain = tell_chain(told, out->arena, &finding->chain);
	struct diagram diagram = diagram_of(out->arena, &chain);
	const char *outlook = prose_outlook(out->arena, finding, origin);

	markup_add(out, "<section class=\"%s\">\n<h2><span class=\"label\">%s</span> %s</h2>\n",
	           finding->accepted ? "accepted" : certainty_names[finding->certainty],
	           prose_label(out->arena, finding), markup_html(out, finding->summary));
	if (*outlook)
		markup_add(out, "<p><b>%c%s.</b></p>\n", toupper(*outlook), outlook + 1);
	markup_add(out,
	           "<p class=\"soft\">%s, severity %s, since %s, id <code>%s</code>, fingerprint "
	           "<code>%s</code>, site "
	           "<code>%s</code></p>\n",
	           finding_kind_names[finding->kind], severity_names[entry->severity],
	           wall_time_format(out->arena, finding->since + origin->wall_offset),
	           markup_html(out, finding->id), markup_html(out, finding->fingerprint),
	           markup_html(out, finding->site));
	add_last_run(out, finding);
	add_containers(out, told, NULL, &finding->chain);
	diagram_to_svg(out, &diagram);
	add_links(out, &chain, true);
	add_unblock(out, told, finding->unblock, finding->unblock_effect);
	add_fix_and_notes(out, told, finding->fix, &finding->notes);
	add_timeline(out, finding, origin);
	diagram = diagram_of(out->arena, &finding->chain);
	add_stacks(out, told, &diagram);
	markup_add(out, "</section>\n");
}

static void add_gaps(struct markup *out, const gap_vec *gaps)
{
	if (!gaps->count)
		return;
	markup_add(out, "<section>\n<h2>What could not be seen</h2>\n");
	vec_foreach(gap, gaps) {
		markup_add(out, "<p><b class=\"label\">%s</b> %s</p>\n", prose_gap_label(gap),
		           markup_html(out, prose_gap(out->arena, gap)));
		if (gap->remedy)
			markup_add(out, "<p class=\"soft\">Remedy: %s</p>\n", markup_html(out, gap->remedy));
	}
	markup_add(out, "</section>\n");
}

const char *document_to_html(struct arena *arena, const struct document *document)
{
	const struct origin *origin = document->origin;
	cleanup(told_free) struct told told = {};
	struct markup out = {.arena = arena};
	const char *title = markup_html(
		&out, origin->host ? arena_printf(arena, "hangsnoop: %s", origin->host) : "hangsnoop");

	markup_add(&out,
	           "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	           "<meta http-equiv=\"Content-Security-Policy\" content=\"" POLICY "\">\n"
	           "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	           "<title>%s</title>\n<style>%s</style>\n</head>\n<body>\n",
	           title, style);
	markup_add(&out,
	           "<header>\n<h1>%s</h1>\n<p>%s</p>\n<p class=\"soft\">Seen at %s</p>\n</header>\n<main>\n",
	           title, markup_html(&out, prose_tally(arena, document->tally)),
	           wall_time_format(arena, origin->now + origin->wall_offset));
	if (document->digest)
		add_answers(&out, &told, document->digest);
	vec_foreach(entry, &document->ledger->entries)
		add_finding(&out, document->digest ? &told : NULL, entry, origin);
	add_gaps(&out, document->gaps);
	markup_add(&out, "</main>\n</body>\n</html>\n");
	return markup_finish(&out);
}
