/* The input is a core file, which goes through the whole of `why`. The files that it names are read only if
 * they match it, so a real core leads on into the real libc. */
#include "elf/sections.h"
#include "engine/scan/core_scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t limit);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed);

enum {
	TABLES = 8192,
	WINDOW = 64
};

/* To insert or delete a byte would move every segment, so most changes are made in place, and most of those
 * in the tables at the start. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed)
{
	size_t range = seed % 4 ? MIN(size, TABLES) : size;

	if (size <= WINDOW || seed % 64 == 1)
		return LLVMFuzzerMutate(data, size, limit);
	LLVMFuzzerMutate(data + (seed / 64 % (range - WINDOW) & ~(size_t)7), WINDOW / 4, WINDOW / 4);
	return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct settings settings = {.timeout = 10 * SECOND};
	cleanup(core_close) struct core core = {};
	cleanup(scanner_close) struct scanner scanner = {};
	struct conclusion conclusion;

	if (core_open(&core, sections_memory_file(data, size), NULL))
		return 0;
	core_scan_open(&scanner, &settings, &core);
	scanner_ask_why(&scanner);
	conclusion = core_scan_conclude(&scanner, &core);
	verdict_free(&conclusion.verdict);
	return 0;
}
