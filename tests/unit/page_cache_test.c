/* The page cache, on this process's own memory. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include <sys/mman.h>

#include "target/live/live.h"

enum {
	PAGES = 2 * CACHED_PAGES + 1
};

/* The page after the last is not mapped. */
static uint8_t *map_pages(void)
{
	uint8_t *pages = mmap(NULL, (PAGES + 1) * CACHE_PAGE, PROT_READ | PROT_WRITE,
	                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_int_equal(mprotect(pages + PAGES * CACHE_PAGE, CACHE_PAGE, PROT_NONE), 0);
	srand48(1);
	for (size_t i = 0; i < PAGES * CACHE_PAGE; i++)
		pages[i] = lrand48();
	return pages;
}

static struct target ourselves(void)
{
	return (struct target){live_backend(), getpid(), .tid = getpid()};
}

static void any_range_reads_as_it_is(unused void **state)
{
	cleanup(target_close) struct target target = ourselves();
	uint8_t *pages = map_pages(), copy[3 * CACHE_PAGE];

	for (int round = 0; round < 2000; round++) {
		size_t at = lrand48() % (PAGES * CACHE_PAGE),
		       size = 1 + lrand48() % (round % 4 ? 16 : sizeof(copy));
		int r = (round % 3 ? target_read : target_read_ahead)(&target, (uint64_t)pages + at, copy,
		                                                      size);

		assert_int_equal(r, at + size <= PAGES * CACHE_PAGE ? 0 : -EFAULT);
		if (r == 0)
			assert_memory_equal(copy, pages + at, size);
	}
}

static void a_page_is_fetched_once_until_it_is_forgotten(unused void **state)
{
	cleanup(target_close) struct target target = ourselves();
	uint8_t *pages = map_pages(), byte;

	pages[CACHE_PAGE] = 1;
	assert_int_equal(target_read_ahead(&target, (uint64_t)pages, &byte, 1), 0);
	pages[CACHE_PAGE] = 2;
	assert_true(target_read(&target, (uint64_t)pages + CACHE_PAGE, &byte, 1) == 0 && byte == 1);
	assert_int_equal(target.pages.misses, 1);
	assert_true(target_read_now(&target, &(struct memory_span){(uint64_t)pages + CACHE_PAGE, &byte, 1},
	                            1) == 0 &&
	            byte == 2);
	target_forget_pages(&target);
	assert_true(target_read(&target, (uint64_t)pages + CACHE_PAGE, &byte, 1) == 0 && byte == 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_range_reads_as_it_is),
		cmocka_unit_test(a_page_is_fetched_once_until_it_is_forgotten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
