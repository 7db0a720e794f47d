/* The *alert labels* of a finding name its cause for someone who sees only the alert. They hold no pid,
 * count, argument, exit status or journal line, so the same hang gets the same labels each time. */
#pragma once

#include "model/finding.h"

enum alert_label {
	LABEL_FINGERPRINT,
	LABEL_SITE,
	LABEL_UNIT,
	LABEL_WORKLOAD,
	LABEL_PROGRAM,
	LABEL_SCRIPT,
	LABEL_CAUSE,
	LABEL_CONTAINER_NAME,
	LABEL_POD_NAME,
	LABEL_POD_NAMESPACE,
	ALERT_LABELS
};

/* Each value is printable and at most 255 bytes long, or NULL if it does not apply. */
struct alert_labels {
	const char *values[ALERT_LABELS];
};

extern const char *const alert_label_names[ALERT_LABELS];

struct alert_labels alert_labels_of(struct arena *arena, const struct finding *finding);
/* Also makes the values printable and cuts them to length. */
struct alert_labels alert_labels_copy(struct arena *arena, const struct alert_labels *labels);

/* A zeroed struct is not set. */
static inline bool alert_labels_are_set(const struct alert_labels *labels)
{
	return labels->values[LABEL_SITE] != NULL;
}
