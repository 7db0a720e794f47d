/* A hash table from byte strings to pointers, allocated in an arena. A zeroed struct is an empty table. */
#pragma once

#include "base/arena.h"

struct table {
	struct table_slot *slots;
	size_t count;
	size_t capacity;
};

/* FNV-1a. Findings' ids and fingerprints are made with it, so it must never change. */
uint64_t hash_bytes(const void *bytes, size_t size);

void *table_get(const struct table *table, const void *key, size_t key_size);
/* Copies the key. A value of NULL removes the entry. */
void table_set(struct arena *arena, struct table *table, const void *key, size_t key_size, void *value);

static inline void *table_get_string(const struct table *table, const char *key)
{
	return key ? table_get(table, key, strlen(key)) : NULL;
}

static inline void table_set_string(struct arena *arena, struct table *table, const char *key, void *value)
{
	table_set(arena, table, key, strlen(key), value);
}

static inline void *table_get_number(const struct table *table, uint64_t key)
{
	return table_get(table, &key, sizeof(key));
}

static inline void table_set_number(struct arena *arena, struct table *table, uint64_t key, void *value)
{
	table_set(arena, table, &key, sizeof(key), value);
}
