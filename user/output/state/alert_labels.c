#include "output/state/alert_labels.h"

#include "base/text.h"
#include "model/container.h"
#include "model/severity.h"
#include "model/shell_name.h"
#include "output/format/markup.h"

enum {
	LONGEST_VALUE = 255 /* that of a unit's name */
};

const char *const alert_label_names[ALERT_LABELS] = {
	[LABEL_FINGERPRINT] = "fingerprint",
	[LABEL_SITE] = "site",
	[LABEL_UNIT] = "unit",
	[LABEL_WORKLOAD] = "workload",
	[LABEL_PROGRAM] = "program",
	[LABEL_SCRIPT] = "script",
	[LABEL_CAUSE] = "cause",
	[LABEL_CONTAINER_NAME] = "container_name",
	[LABEL_POD_NAME] = "pod_name",
	[LABEL_POD_NAMESPACE] = "pod_namespace",
};

/* The cause of these kinds is a path from a waiter to the culprit. That of the others starts at the culprit.
 */
static bool ends_at_culprit(const struct finding *finding)
{
	return finding->kind == KIND_STOPPED_HOLDER || finding->kind == KIND_LEAKED_DESCRIPTOR ||
	       finding->kind == KIND_PEER_STALLED || finding->kind == KIND_UNANSWERED_PROMPT ||
	       finding->kind == KIND_KERNEL_STALL;
}

/* The node of the cause that passes the test and is nearest to the culprit. If none does, an empty node. */
static const struct chain_node *find_in_cause(const struct finding *finding,
                                              bool (*test)(const struct chain_node *))
{
	static const struct chain_node none;
	const struct chain_node *found = &none;

	vec_foreach(link, &finding->chain) {
		const struct chain_node *ends[] = {&link->from, &link->to};

		for (size_t i = 0; i < ARRAY_SIZE(ends) && !link->victim; i++)
			if (test(ends[i]) && (found == &none || ends_at_culprit(finding)))
				found = ends[i];
	}
	return found;
}

static bool is_process(const struct chain_node *node)
{
	return node_type_has(node->type, IS_TASK) && node->pid;
}

static bool is_resource(const struct chain_node *node)
{
	return node_type_has(node->type, IN_KERNEL);
}

static bool is_job(const struct chain_node *node)
{
	return node->type == NODE_JOB;
}

static bool is_contained(const struct chain_node *node)
{
	return node->container_id || node->container_name || node->pod_uid || node->pod_name;
}

/* The culprit if it is in a container, or else the first that is. */
static const struct chain_node *contained_node(const struct finding *finding,
                                               const struct chain_node *culprit)
{
	if (is_contained(culprit))
		return culprit;
	vec_foreach(link, &finding->chain)
		if (is_contained(&link->from) || is_contained(&link->to))
			return is_contained(&link->from) ? &link->from : &link->to;
	return culprit;
}

/* An argument can be a secret, and metrics are served to anyone. So only an interpreter's first operand is
 * taken, and only if it is named like a script. */
static const char *script_name(struct arena *arena, const struct chain_node *node)
{
	const char *program = path_name(node->exe), *word;
	char *rest = arena_strdup(arena, node->command);

	if (!executable_is_shell(program) && !text_in(program, "java", "node") &&
	    !text_after(program, "python") && !text_after(program, "perl") && !text_after(program, "ruby") &&
	    !text_after(program, "php"))
		return NULL;
	strsep(&rest, " ");
	do
		word = strsep(&rest, " ");
	while (text_after(word, "-"));
	return word && text_in(strrchr(word, '.'), ".sh", ".bash", ".py", ".pl", ".rb", ".php", ".js", ".jar")
	               ? path_name(word)
	               : NULL;
}

static const char *cause_of(const struct finding *finding)
{
	if (finding->kind == KIND_KERNEL_STALL)
		return find_in_cause(finding, is_resource)->name;
	if (finding->kind == KIND_JOB_CYCLE)
		return find_in_cause(finding, is_job)->unit;
	return NULL;
}

struct alert_labels alert_labels_of(struct arena *arena, const struct finding *finding)
{
	cleanup(arena_free) struct arena scratch = {};
	const struct chain_node *culprit = find_in_cause(finding, is_process);
	const struct chain_node *contained = contained_node(finding, culprit);
	struct alert_labels labels = {{
		[LABEL_FINGERPRINT] = finding->fingerprint,
		[LABEL_SITE] = finding->site,
		[LABEL_UNIT] = finding->unit,
		[LABEL_WORKLOAD] = finding_workload(&scratch, finding),
		[LABEL_PROGRAM] = path_name(culprit->exe),
		[LABEL_SCRIPT] = script_name(&scratch, culprit),
		[LABEL_CAUSE] = cause_of(finding),
		[LABEL_CONTAINER_NAME] = node_container(&scratch, contained),
		[LABEL_POD_NAME] = contained->pod_name ?: contained->pod_uid,
		[LABEL_POD_NAMESPACE] = contained->pod_namespace,
	}};

	return alert_labels_copy(arena, &labels);
}

struct alert_labels alert_labels_copy(struct arena *arena, const struct alert_labels *labels)
{
	struct alert_labels copy = {};

	for (int label = 0; label < ALERT_LABELS; label++)
		if (labels->values[label])
			copy.values[label] = markup_clip(arena, labels->values[label], LONGEST_VALUE);
	return copy;
}
