/* Prints what the locator finds in each file, as a line of JSON. */
#include <fcntl.h>
#include <jansson.h>

#include "base/clock.h"
#include "runtime/glibc/libc_layout.h"

static json_t *site_json(struct code_site site)
{
	return json_pack("{sI sI sb}", "address", (json_int_t)site.address, "offset",
	                 (json_int_t)site.file_offset, "branches_on_flag", site.branches_on_flag);
}

static void locate(int fd)
{
	static const char *const families[] = {
		[LIBC_OTHER] = "other", [LIBC_GLIBC] = "glibc", [LIBC_MUSL] = "musl"};
	struct libc_layout layout;
	nsec_t start = clock_now();
	int r = libc_layout_locate(fd, &layout);
	nsec_t elapsed = clock_now() - start;
	cleanup(json_decrefp) json_t *line =
		json_pack("{sb ss ss ss sb sb}", "found", r == 0, "problem", layout.problem, "family",
	                  families[layout.family], "version", layout.version, "three_state",
	                  layout.three_state, "atfork_handlers", layout.atfork_handlers);

#define PUT(field, convert) json_object_set_new(line, #field, convert(layout.field))
	PUT(load_address, json_integer);
	PUT(flag, json_integer);
	PUT(flag_size, json_integer);
	PUT(list_lock, json_integer);
	PUT(main_arena_lock, json_integer);
	PUT(fork_depth, json_integer);
	PUT(stdio_list_lock, json_integer);
	PUT(init_start, json_integer);
	PUT(init_end, json_integer);
	PUT(init_done, site_json);
	PUT(lock_parent, site_json);
	PUT(unlock_parent, site_json);
	PUT(unlock_child, site_json);
	json_object_set_new(line, "microseconds", json_integer(elapsed / USEC));
	json_dumpf(line, stdout, 0);
	putchar('\n');
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++) {
		cleanup(closep) int fd = open(argv[i], O_RDONLY | O_CLOEXEC);

		if (fd < 0) {
			perror(argv[i]);
			return EXIT_FAILURE;
		}
		locate(fd);
	}
	return EXIT_SUCCESS;
}
