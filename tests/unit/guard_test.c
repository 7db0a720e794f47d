#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <fcntl.h>
#include <sys/wait.h>

#include "base/file.h"
#include "base/guard.h"
#include "target/target.h"

static int read_open_link(unused struct arena *arena, void *fd)
{
	char first;

	return readlinkat(*(int *)fd, "", &first, 1) < 0 ? -errno : 0;
}

static int refuse(unused struct arena *arena, unused void *arguments)
{
	return -EACCES;
}

/* Opening the link first stands for a lookup just before the process is reaped. */
static void a_process_that_ends_in_mid_read_is_gone(unused void **state)
{
	cleanup(arena_free) struct arena arena = {};
	cleanup(closep) int link = -1;
	int pid = fork();

	if (!pid)
		_exit(0);
	link = open(arena_printf(&arena, "/proc/%d/root", pid), O_PATH | O_NOFOLLOW | O_CLOEXEC);
	assert_true(link >= 0);
	assert_int_equal(waitpid(pid, NULL, 0), pid);
	assert_true(target_is_gone(guard_run(pid, read_open_link, &link, sizeof(link), &arena)));
	/* What Linux 5.10 and 6.1 answer there, whichever kernel this is. */
	assert_int_equal(guard_run(pid, refuse, &link, sizeof(link), &arena), -ESRCH);
	assert_int_equal(guard_open(pid, "/etc/passwd", arena_printf(&arena, "/proc/%d/root", pid)), -ENOENT);
}

static void any_other_refusal_stands(unused void **state)
{
	cleanup(arena_free) struct arena arena = {};
	int nothing = 0;

	assert_int_equal(guard_run(getpid(), refuse, &nothing, sizeof(nothing), &arena), -EACCES);
	assert_int_equal(guard_run(0, refuse, &nothing, sizeof(nothing), &arena), -EACCES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_process_that_ends_in_mid_read_is_gone),
		cmocka_unit_test(any_other_refusal_stands),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
