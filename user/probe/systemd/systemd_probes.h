/* The uprobes on PID 1, and their ring buffer. */
#pragma once

#include "probe/systemd/systemd_library.h"

typedef VEC(struct systemd_record) systemd_record_vec;

struct systemd_probes;

int systemd_probes_attach(const struct systemd_library *library, struct systemd_probes **ret);
void systemd_probes_detach(struct systemd_probes *probes);
DEFINE_CLEANUP(struct systemd_probes *, systemd_probes_detach)

/* For edge-triggered polling. It fires for the first record after a drain, and for urgent ones. */
int systemd_probes_fd(const struct systemd_probes *probes);
bool systemd_probes_are_urgent(const struct systemd_probes *probes);
/* Appends the waiting records, their strings terminated. Returns how many were lost since the last call. */
uint64_t systemd_probes_drain(struct systemd_probes *probes, struct arena *arena,
                              systemd_record_vec *records);
