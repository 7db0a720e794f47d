#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "output/sink/async_writer.h"

static void send_and_wait(struct async_writer *writer, const char *line)
{
	async_writer_send(writer, line, strlen(line), (struct write_losses){1, .vital = true});
	async_writer_drain(writer, 0);
}

static void a_record_cut_short_does_not_spoil_the_next(unused void **state)
{
	cleanup(closep) int fd = memfd_create("output", 0);
	struct async_writer *writer = async_writer_for_fd(fd);
	struct write_losses losses;
	struct rlimit before;
	char written[32] = "";

	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){9, before.rlim_max});
	send_and_wait(writer, "first\n");
	send_and_wait(writer, "second\n");
	send_and_wait(writer, "third\n");
	setrlimit(RLIMIT_FSIZE, &before);
	send_and_wait(writer, "fourth\n");
	losses = async_writer_take_losses(writer);
	async_writer_free(writer);

	assert_true(pread(fd, written, sizeof(written) - 1, 0) > 0);
	assert_string_equal(written, "first\nsec\nfourth\n");
	assert_int_equal(losses.count, 2);
	assert_int_equal(losses.error, -EFBIG);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(a_record_cut_short_does_not_spoil_the_next)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
