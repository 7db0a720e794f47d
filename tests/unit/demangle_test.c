#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "elf/demangle.h"

static void names_lose_their_mangling(unused void **state)
{
	cleanup(arena_free) struct arena arena = {};

	assert_string_equal(demangle(&arena, "_ZNSt5mutex4lockEv"), "std::mutex::lock");
	assert_string_equal(demangle(&arena, "_ZN3std6thread4park17h0123456789abcdefE"), "std::thread::park");
	assert_string_equal(demangle(&arena, "_RNvNtCsjrHSEGnQ3l9_3std2rt5start"), "std::rt::start");
	assert_string_equal(demangle(&arena, "pthread_mutex_lock"), "pthread_mutex_lock");
	assert_string_equal(demangle(&arena, "_Zzz"), "_Zzz");
	assert_null(demangle(&arena, NULL));
}

static void a_name_that_doubles_thirty_times_is_cut_short(unused void **state)
{
	cleanup(arena_free) struct arena arena = {};
	const char *symbol = "_Z1fI1pIiiE";

	for (int i = 1; i <= 30; i++) {
		char last = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"[i];

		symbol = arena_printf(&arena, "%sS0_IS%c_S%c_E", symbol, last, last);
	}
	symbol = demangle(&arena, arena_printf(&arena, "%sEvv", symbol));
	assert_memory_equal(symbol, "f<p<int, int>, p<p<int, int>", 28);
	assert_int_equal(strlen(symbol), 203);
}

int main(void)
{
	const struct CMUnitTest tests[] = {cmocka_unit_test(names_lose_their_mangling),
	                                   cmocka_unit_test(a_name_that_doubles_thirty_times_is_cut_short)};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
