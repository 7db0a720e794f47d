#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <sys/sysmacros.h>

#include "target/live/mount_table.h"

static const char mountinfo[] =
	"22 1 254:0 / / rw shared:1 - ext4 /dev/vda rw\n"
	"30 22 7:1 /part /srv/bound rw - xfs /dev/loop1 rw\n"
	"31 22 7:1 / /srv/covered rw - xfs /dev/loop1 rw\n"
	"32 31 0:40 / /srv/covered rw - tmpfs  rw\n"
	"33 22 7:1 / /srv/a\\040b\\012\\134 rw master:2 unbindable - xfs /dev/loop1 rw\n"
	"not a mount\n"
	"34 22 0:41 / /srv/a rw - nfs4 host:/ rw,clientaddr=::1,addr=::2,port=0";

static void a_path_is_on_the_last_of_its_longest_mounts(unused void **state)
{
	cleanup(arena_free) struct arena arena = {};
	mount_table table = mount_table_parse(&arena, arena_strdup(&arena, mountinfo));

	assert_int_equal(table.count, 6);
	assert_int_equal(mount_of_path(&table, "/srv/a")->id, 34);
	assert_int_equal(mount_of_path(&table, "/srv/a b\n\\/file")->id, 33);
	assert_int_equal(mount_of_path(&table, "/srv/another")->id, 22);
	assert_string_equal(mount_of_path(&table, "/srv/covered/file")->type, "tmpfs");
	assert_null(mount_of_path(&table, "pipe:[7]"));
}

static void a_filesystem_goes_by_a_mount_that_shows_all_of_it(unused void **state)
{
	cleanup(arena_free) struct arena arena = {};
	mount_table table = mount_table_parse(&arena, arena_strdup(&arena, mountinfo));

	assert_int_equal(mount_of_device(&table, makedev(7, 1))->id, 33);
	assert_null(mount_of_device(&table, makedev(7, 2)));
	assert_string_equal(mount_option(&arena, mount_of_device(&table, makedev(0, 41)), "addr"), "::2");
	assert_null(mount_option(&arena, mount_of_device(&table, makedev(0, 41)), "por"));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_path_is_on_the_last_of_its_longest_mounts),
		cmocka_unit_test(a_filesystem_goes_by_a_mount_that_shows_all_of_it),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
