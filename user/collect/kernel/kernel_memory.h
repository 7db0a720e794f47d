/* Reads the kernel's objects, while they change and without their locks. So every read may give nonsense:
 * whoever follows a pointer checks that what it leads to points back, and bounds the walk. */
#pragma once

#include "arch/arch.h"
#include "probe/kernel/kernel_layout.h"
#include "probe/kernel/kernel_probe.h"

enum {
	LIST_HEAD_SIZE = 16
};

/* Set the first three members, and leave the rest zero. What it has read is cached for as long as
 * it lives. */
struct kernel_memory {
	struct kernel_probe *probe;
	const struct kernel_layout *layout;
	struct arena *arena;

	struct cache_line *lines;
	uint64_t own_task;
	struct kernel_map map;
	int error;           /* of BPF itself; an address that is not mapped is none */
	const char *missing; /* the last member that was wanted and that this kernel lacks */
};

/* Learns the map from our own task. */
void kernel_find_map(struct kernel_memory *memory, const struct arch *arch, uint64_t own_task);
bool kernel_is_static(const struct kernel_memory *memory, uint64_t address);
/* Whether a word that only may be a pointer can be followed. Elsewhere lie the registers of devices, some of
 * which change when they are read. */
bool kernel_is_plain(const struct kernel_memory *memory, uint64_t address);

bool kernel_read(struct kernel_memory *memory, uint64_t address, void *buffer, size_t size);
static inline bool kernel_has(const struct kernel_memory *memory, enum kernel_field field)
{
	return memory->layout->offsets[field] >= 0;
}

/* Each of the rest gives 0, or "", if it is given 0, if the kernel lacks the member, or if the read fails. So
 * they can be nested with no test between. */
uint64_t kernel_word(struct kernel_memory *memory, uint64_t address);
/* The address of an object's member, and of a member's object. */
uint64_t kernel_member(struct kernel_memory *memory, uint64_t object, enum kernel_field field);
uint64_t kernel_container(struct kernel_memory *memory, uint64_t member, enum kernel_field field);
uint64_t kernel_get(struct kernel_memory *memory, uint64_t object, enum kernel_field field);
uint32_t kernel_get32(struct kernel_memory *memory, uint64_t object, enum kernel_field field);
/* The first node of the list that has this head; 0 if it is empty. */
uint64_t kernel_first_in_list(struct kernel_memory *memory, uint64_t head);
/* Up to 255 bytes, in the memory's arena. */
const char *kernel_text(struct kernel_memory *memory, uint64_t address);
/* The path of a node in a tree whose nodes have these two members. NULL if it is too deep. */
const char *kernel_path(struct kernel_memory *memory, uint64_t node, enum kernel_field parent,
                        enum kernel_field name);
/* The path of a `struct cgroup`. */
const char *kernel_cgroup_path(struct kernel_memory *memory, uint64_t cgroup);
