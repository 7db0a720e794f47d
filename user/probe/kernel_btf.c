#include "probe/kernel_btf.h"

#include <bpf/btf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/arena.h"

/* How many bytes follow a btf_type of each kind: a fixed part, and a part for each of its members. */
static const struct {
	uint8_t fixed, each;
} tails[BTF_KIND_ENUM64 + 1] = {
	[BTF_KIND_INT] = {sizeof(uint32_t), 0},
	[BTF_KIND_ARRAY] = {sizeof(struct btf_array), 0},
	[BTF_KIND_STRUCT] = {0, sizeof(struct btf_member)},
	[BTF_KIND_UNION] = {0, sizeof(struct btf_member)},
	[BTF_KIND_ENUM] = {0, sizeof(struct btf_enum)},
	[BTF_KIND_FUNC_PROTO] = {0, sizeof(struct btf_param)},
	[BTF_KIND_VAR] = {sizeof(struct btf_var), 0},
	[BTF_KIND_DATASEC] = {0, sizeof(struct btf_var_secinfo)},
	[BTF_KIND_DECL_TAG] = {sizeof(struct btf_decl_tag), 0},
	[BTF_KIND_ENUM64] = {0, sizeof(struct btf_enum64)},
};

/* Before Linux 6.16 the file cannot be mapped, and is read a page at a time. */
static int map_file(struct kernel_btf *btf)
{
	cleanup(closep) int fd = open("/sys/kernel/btf/vmlinux", O_RDONLY | O_CLOEXEC);
	struct stat status;
	char *bytes;
	size_t done;

	if (fd < 0 || fstat(fd, &status) < 0)
		return -errno;
	bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	done = bytes == MAP_FAILED ? 0 : status.st_size;
	if (!done)
		bytes = mmap(NULL, status.st_size, PROT_READ | PROT_WRITE,
		             MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
	if (bytes == MAP_FAILED)
		return -errno;
	btf->bytes = bytes;
	btf->size = status.st_size;
	for (ssize_t got; done < btf->size; done += got) {
		got = read(fd, bytes + done, btf->size - done);
		if (got <= 0)
			return got ? -errno : -EIO;
	}
	return 0;
}

int kernel_btf_open(struct kernel_btf *btf)
{
	const struct btf_header *header;
	size_t at, end;
	int r = map_file(btf);

	if (r < 0 || !btf->bytes)
		return r ?: -EIO;
	header = (const void *)btf->bytes;
	if (header->magic != BTF_MAGIC || header->version != BTF_VERSION)
		return -EOPNOTSUPP;
	btf->names = btf->bytes + header->hdr_len + header->str_off;
	btf->names_size = header->str_len;
	btf->offsets = must(calloc(header->type_len / sizeof(struct btf_type) + 1, sizeof(*btf->offsets)));
	at = header->hdr_len + header->type_off;
	end = at + header->type_len;
	for (btf->count = 1; at < end; btf->count++) {
		const struct btf_type *type = (const void *)(btf->bytes + at);
		size_t kind = btf_kind(type);

		if (kind >= ARRAY_SIZE(tails))
			return -EOPNOTSUPP;
		btf->offsets[btf->count] = at;
		at += sizeof(*type) + tails[kind].fixed + (size_t)tails[kind].each * btf_vlen(type);
	}
	return 0;
}

void kernel_btf_close(struct kernel_btf *btf)
{
	if (btf->bytes)
		munmap(btf->bytes, btf->size);
	free(btf->offsets);
}
