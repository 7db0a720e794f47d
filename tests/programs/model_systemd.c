/* The two D-Bus tables that the systemd locator reads, and no more: the source of its fuzzer's seed. */
#include <stddef.h>
#include <stdint.h>

struct entry {
	uint64_t type;
	const char *name;
	const char *signature;
	void *accessors[2];
	size_t offset;
	uint64_t padding;
};

#define START                                                           \
	{                                                               \
		.type = '<', .name = (const char *)sizeof(struct entry) \
	}
#define PROPERTY(name, signature, where)              \
	{                                             \
		'P', name, signature, .offset = where \
	}

const struct entry tables[] = {
	START,
	{.type = 'M', .name = "Cancel"},
	PROPERTY("Id", "u", 92),
	PROPERTY("JobType", "s", 96),
	PROPERTY("State", "s", 100),
	{.type = '>'},
	START,
	PROPERTY("Id", "s", 24),
	PROPERTY("ActiveState", "s", 0),
	{.type = '>'},
};
