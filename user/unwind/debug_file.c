#include "unwind/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>

#include "base/text.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define LARGEST_UNPACKED ((size_t)32 << 20)

struct wanted {
	const char *build_id;
	uint32_t checksum; /* of the whole debug file; serves where there is no build id */
};

static bool has_checksum(int fd, uint32_t wanted)
{
	uint8_t block[1 << 16];
	uint32_t checksum = 0;
	uint64_t at = 0;
	ssize_t got;

	while (at <= SECTION_SIZE_LIMIT && (got = pread(fd, block, sizeof(block), (off_t)at)) > 0) {
		checksum = lzma_crc32(block, got, checksum);
		at += got;
	}
	return checksum == wanted;
}

/* Returns the descriptor if the file is of the wanted build, and else closes it: a debug file of another
 * build would give wrong names. */
static int keep_if_wanted(int fd, const struct wanted *wanted)
{
	cleanup(arena_free) struct arena arena = {};
	cleanup(elf_endp) Elf *elf = fd < 0 ? NULL : sections_open(fd);

	if (elf && (wanted->build_id ? text_is(sections_build_id(elf, &arena), wanted->build_id)
	                             : has_checksum(fd, wanted->checksum)))
		return fd;
	closep(&fd);
	return -ENOENT;
}

int debug_file_open(const struct target *target, Elf *elf, const char *path, const char *build_id)
{
	cleanup(arena_free) struct arena arena = {};
	struct wanted wanted = {.build_id = build_id};
	const char *link = dwelf_elf_gnu_debuglink(elf, &wanted.checksum);
	const char *folder = arena_strndup(&arena, path, path_name(path) - path);
	const char *by_id = NULL;
	string_vec paths = {};
	int fd = -ENOENT;

	if (build_id) {
		by_id = arena_printf(&arena, DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id, build_id + 2);
		vec_push(&arena, &paths, by_id);
	}
	if (link && path[0] == '/' && !strchr(link, '/')) {
		vec_push(&arena, &paths, arena_printf(&arena, DEBUG_FOLDER "%s%s", folder, link));
		vec_push(&arena, &paths, arena_printf(&arena, "%s.debug/%s", folder, link));
		if (!text_is(link, path_name(path)))
			vec_push(&arena, &paths, arena_printf(&arena, "%s%s", folder, link));
	}
	for (size_t i = 0; i < paths.count && fd < 0; i++)
		fd = keep_if_wanted(target_open_in_root(target, paths.items[i]), &wanted);
	/* Try our own root too. That is safe, since the target controls only the hex digits in this path. */
	if (fd < 0 && by_id)
		fd = keep_if_wanted(open(by_id, O_RDONLY | O_CLOEXEC | O_NONBLOCK), &wanted);
	return fd;
}

/* libdw could unpack it too, but with no limit on the size. */
int debug_file_unpack(Elf *elf)
{
	const Elf_Data *packed = elf_rawdata(sections_find(elf, ".gnu_debugdata"), NULL);
	cleanup(freep) uint8_t *bytes = NULL;
	uint64_t memory_limit = 2 * SECTION_SIZE_LIMIT;
	size_t taken = 0, size = 0;

	if (!packed || !packed->d_buf)
		return -ENOENT;
	bytes = must(malloc(LARGEST_UNPACKED));
	if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed->d_buf, &taken, packed->d_size, bytes,
	                              &size, LARGEST_UNPACKED) != LZMA_OK)
		return -EBADMSG;
	return sections_memory_file(bytes, size);
}
