#include "audit/rules/findings.h"
#include "base/text.h"
#include "systemd/unit_name.h"

enum {
	MOST_LINKS = 50000
};

bool audit_report_is_full(struct audit_report *report)
{
	if (report->links <= MOST_LINKS)
		return false;
	gap_add(&report->verdict->arena, &report->verdict->gaps,
	        (struct gap){GAP_LIMIT, "findings", "they have over 50,000 links, and the rest are left out",
	                     .blind = true});
	return true;
}

struct finding *audit_report_add(struct audit_report *report, struct finding *finding, const char *cause)
{
	struct verdict *verdict = report->verdict;
	const size_t *position;

	finding->certainty = CERTAINTY_RISK;
	finding->since = verdict->origin.now;
	finding->since_is_lower_bound = true;
	finding->unblock = "";
	vec_sort_unique(&finding->units, compare_strings);
	finding_identify(&verdict->arena, finding, verdict->origin.boot_id, cause, cause);
	position = table_get_string(&report->positions, finding->fingerprint);
	if (position)
		return &verdict->findings.items[*position];
	table_set_string(&verdict->arena, &report->positions, finding->fingerprint,
	                 arena_copy(&verdict->arena, &verdict->findings.count, sizeof(size_t)));
	vec_push(&verdict->arena, &verdict->findings, *finding);
	report->links += finding->chain.count;
	return NULL;
}

struct chain_node audit_unit_node(const struct audit_unit *unit, enum node_type type)
{
	return (struct chain_node){type, unit->name, .unit = unit->name};
}

const char *audit_general_name(struct arena *arena, const struct audit_unit *unit)
{
	return strchr(unit->name, '@') ? unit_name_with_instance(arena, unit->name, "") : unit->name;
}

const char *audit_call_text(struct arena *arena, const struct job_call *call)
{
	if (!*call->verb)
		return call->tool;
	if (call->request == REQUEST_END_OF_BOOT)
		return call->polls ? "systemctl is-system-running" : "systemctl is-system-running --wait";
	if (text_in(call->tool, "systemctl", "deb-systemd-invoke"))
		return arena_printf(arena, "%s %s%s %s", call->tool, call->verb,
		                    text_in(call->verb, "enable", "reenable", "disable", "mask") ? " --now"
		                                                                                 : "",
		                    call->target->name);
	return arena_printf(arena, "%s %.*s %s", call->tool,
	                    (int)(strrchr(call->target->name, '.') - call->target->name), call->target->name,
	                    call->verb);
}

void audit_add_call_links(struct arena *arena, struct finding *finding, const struct job_call *call,
                          struct chain_node from, struct chain_node to, const char *outcome)
{
	const struct exec_line *exec = call->exec;
	const char *phase = arena_printf(arena, " in %s=", exec->key);

	if (!text_is(call->place.file, exec->place.file)) {
		struct chain_node script = {NODE_SCRIPT, .name = path_name(call->place.file),
		                            .exe = call->place.file};

		vec_push(arena, &finding->chain,
		         (struct link){from, script,
		                       arena_printf(arena, "runs %s from %s=", script.name, exec->key),
		                       exec->place.file, .line = exec->place.line});
		from = script;
		phase = "";
	}
	vec_push(arena, &finding->chain,
	         (struct link){
			 from, to,
			 arena_printf(arena, "calls `%s`%s%s", audit_call_text(arena, call), phase, outcome),
			 call->place.file, .line = call->place.line});
}
