/* The input is an image of a real process (language_image.h). Only its memory is mutated, as only that is the
 * process's to change. docs/internals/testing.md says how to make one. */
#include "language_image.h"
#include "runtime/reading_job.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed);

static struct image {
	const struct image_header *header;
	const struct language_runtime *runtime;
	const struct image_thread *threads;
	struct image_block *blocks;
	size_t block_count;
} image;

static bool open_image(const uint8_t *data, size_t size)
{
	size_t used = sizeof(*image.header);

	image.header = (const struct image_header *)data;
	image.runtime = size >= used ? language_runtime_of(image.header->language) : NULL;
	if (!image.runtime || !image.runtime->learn || image.header->threads > size)
		return false;
	used += image.runtime->layout_size;
	image.threads = (const struct image_thread *)(data + MIN(used, size));
	used += image.header->threads * sizeof(*image.threads);
	image.blocks = (struct image_block *)(data + MIN(used, size));
	image.block_count = size > used ? (size - used) / sizeof(*image.blocks) : 0;
	return image.block_count;
}

static int peek(unused const struct target_backend *backend, unused int tid, uint64_t address, void *buffer,
                size_t size)
{
	const struct image_block *block =
		bsearch(&address, image.blocks, image.block_count, sizeof(*block), compare_blocks);

	if (block)
		memcpy(buffer, block->words, size);
	return block ? 0 : -EFAULT;
}

static uint64_t *any_word(unsigned *seed)
{
	uint64_t *word = NULL;

	for (int tries = 0; tries < 8 && !(word && *word); tries++)
		word = &image.blocks[rand_r(seed) % image.block_count]
		                .words[rand_r(seed) % ARRAY_SIZE(image.blocks->words)];
	return word;
}

/* Words that are moved about make loops and wrong types, which random bytes hardly ever do. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, unused size_t room, unsigned seed)
{
	for (int changes = open_image(data, size) ? 1 << rand_r(&seed) % 10 : 0; changes; changes--) {
		uint64_t *word = any_word(&seed);
		const uint64_t values[] = {*any_word(&seed),
		                           word[-1],
		                           0,
		                           UINT64_MAX,
		                           INT32_MAX,
		                           *word + 8,
		                           *word ^ (uint64_t)1 << rand_r(&seed) % 64};

		*word = values[rand_r(&seed) % ARRAY_SIZE(values)];
	}
	return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const struct target_backend backend = {&arch_x86_64, .peek = peek};
	static bool has_told;
	cleanup(arena_free) struct arena arena = {};
	struct target target = {&backend, .has_read_mappings = true};
	struct language_threads threads = {};
	struct process process = {};
	void *layout;

	if (!open_image(data, size))
		return 0;
	process.ns_pid = image.header->ns_pid;
	process.language.language = image.runtime->language;
	process.language.layout = layout = arena_copy(&arena, image.header + 1, image.runtime->layout_size);
	for (const struct image_thread *thread = image.threads;
	     thread < image.threads + image.header->threads; thread++)
		vec_push(&arena, &process.threads,
		         (struct thread){thread->tid, thread->ns_tid, .state = THREAD_ASLEEP,
		                         .wait = thread->wait});
	if (reading_job_learn(image.runtime, &target, &process, layout, &arena, &process.language) == 0 &&
	    !process.language.problem)
		language_read_threads(&target, &process, FIRST_GOROUTINE_ID, &arena, &threads);
	if (!has_told)
		fprintf(stderr, "threads: %zu\n", threads.threads.count);
	has_told = true;
	return 0;
}
