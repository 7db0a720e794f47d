/* `job-dropped`: systemd has deleted a start job to break a cycle of orderings. */
#include "analyze/findings/finding_class.h"

const struct finding_class job_dropped_class = {NULL, fault_has_cleared};
