#include "base/table.h"

struct table_slot {
	uint64_t hash;
	const void *key;
	size_t key_size;
	void *value;
};

uint64_t hash_bytes(const void *bytes, size_t size)
{
	uint64_t hash = 0xcbf29ce484222325;

	for (size_t i = 0; i < size; i++)
		hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
	return hash;
}

static struct table_slot *find_slot(const struct table *table, uint64_t hash, const void *key,
                                    size_t key_size)
{
	for (size_t i = hash ^ hash >> 32;; i++) {
		struct table_slot *slot = &table->slots[i & (table->capacity - 1)];

		if (!slot->key || (slot->hash == hash && slot->key_size == key_size &&
		                   memcmp(slot->key, key, key_size) == 0))
			return slot;
	}
}

void *table_get(const struct table *table, const void *key, size_t key_size)
{
	return table->count ? find_slot(table, hash_bytes(key, key_size), key, key_size)->value : NULL;
}

static void grow(struct arena *arena, struct table *table)
{
	struct table old = *table;

	table->capacity = MAX(2 * old.capacity, 8);
	table->slots = arena_array(arena, struct table_slot, table->capacity);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].key)
			*find_slot(table, old.slots[i].hash, old.slots[i].key, old.slots[i].key_size) =
				old.slots[i];
}

void table_set(struct arena *arena, struct table *table, const void *key, size_t key_size, void *value)
{
	uint64_t hash = hash_bytes(key, key_size);
	struct table_slot *slot;

	if (2 * table->count >= table->capacity)
		grow(arena, table);
	slot = find_slot(table, hash, key, key_size);
	if (!slot->key) {
		*slot = (struct table_slot){hash, arena_copy(arena, key, key_size), key_size, NULL};
		table->count++;
	}
	slot->value = value;
}
