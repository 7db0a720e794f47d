/* The seed is a build of tests/programs/model_systemd.c: docs/internals/systemd-probes.md has the command. */
#include <assert.h>
#include <sys/mman.h>

#include "systemd/job_layout.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	cleanup(closep) int fd = memfd_create("systemd", MFD_CLOEXEC);
	cleanup(elf_file_closep) struct elf_file *file = NULL;
	struct systemd_layout layout;

	if (fd < 0 || write(fd, data, size) != (ssize_t)size)
		abort();
	if (elf_file_open(fd, &file) < 0 || systemd_layout_find(file, &layout) < 0)
		return 0;
	assert(layout.job_id && layout.job_type && layout.job_state && layout.unit_id);
	assert((layout.job_id | layout.job_type | layout.job_state) % 4 == 0 && layout.unit_id % 8 == 0);
	assert((layout.job_id | layout.job_type | layout.job_state | layout.unit_id) < 8192);
	return 0;
}
