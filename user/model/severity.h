/* A finding's *severity* says how much it matters, as its certainty says how sure it is. It follows from
 * whether a *workload* is involved: a service, a systemd job, a pod or a container. Anything else is a
 * *stray* process, such as one in a login session. docs/metrics.md has the rule in full. */
#pragma once

#include "model/finding.h"

enum severity {
	SEVERITY_INFO,
	SEVERITY_WARNING,
	SEVERITY_CRITICAL,
	SEVERITIES
};

extern const char *const severity_names[SEVERITIES];

enum severity finding_severity(const struct finding *finding);
/* The workload that the finding involves, as its cause or as a victim: "db.service", "pod shop/web-0" or
 * "container web". NULL if there are only stray processes. */
const char *finding_workload(struct arena *arena, const struct finding *finding);
