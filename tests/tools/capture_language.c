/* capture_language PID FILE: saves what the reader of its language reads, as a seed for the fuzzer
 * language_memory, and prints how many threads that found. The file holds the process's raw memory. */
#include "../fuzz/language_image.h"
#include "engine/scan/scanner.h"
#include "target/live/live.h"

static struct arena arena;
static VEC(struct image_block) blocks;

static int peek(unused const struct target_backend *backend, int tid, uint64_t address, void *buffer,
                size_t size)
{
	int r = live_peek(tid, address, buffer, size);

	if (r == 0)
		memcpy(vec_push(&arena, &blocks, (struct image_block){.address = address})->words, buffer,
		       size);
	return r;
}

static bool save(const struct process *process, const char *path)
{
	struct image_header header = {process->language.language, process->ns_pid, process->threads.count};
	cleanup(fclosep) FILE *file = fopen(path, "we");

	if (!file)
		return false;
	fwrite(&header, sizeof(header), 1, file);
	fwrite(process->language.layout, language_runtime_of(header.language)->layout_size, 1, file);
	vec_foreach(thread, &process->threads)
		fwrite(&(struct image_thread){thread->tid, thread->ns_tid, thread->wait},
		       sizeof(struct image_thread), 1, file);
	vec_sort_unique(&blocks, compare_blocks);
	fwrite(blocks.items, sizeof(*blocks.items), blocks.count, file);
	return fflush(file) == 0 && !ferror(file);
}

int main(int argc, char **argv)
{
	int pid = argc == 3 ? (int)strtol(argv[1], NULL, 10) : 0;
	struct settings settings = {.pids = {&pid, 1, 1}, .timeout = MINUTE};
	struct target_backend backend = *live_backend();
	struct target target = {&backend, pid, .tid = pid};
	struct language_threads threads;
	static struct scanner scanner;
	struct process *process;

	backend.peek = peek;
	if (!pid || scanner_open(&scanner, &settings, 0) < 0)
		return 2;
	process = snapshot_find_process(&scanner.snapshot, pid);
	if (language_find(&target, process, &arena, &process->language) < 0 || !process->language.layout ||
	    language_read_threads(&target, process, FIRST_GOROUTINE_ID, &arena, &threads) < 0 ||
	    !save(process, argv[2]))
		return 1;
	printf("%zu\n", threads.threads.count);
	target_close(&target);
	return 0;
}
