/* What every file needs: integer types, scoped clean-up and time units. */
#pragma once

#include <errno.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/types.h>
#include <unistd.h>

#define cleanup(function) __attribute__((cleanup(function)))
#define printf_like(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
#define unused __attribute__((__unused__))
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))

/* Returns the pointer and sets the variable to NULL, so that the variable's clean-up does not free it. */
#define take(pointer)                                  \
	({                                             \
		__typeof__(pointer) taken = (pointer); \
		(pointer) = NULL;                      \
		taken;                                 \
	})

/* Defines functionp(), for use as cleanup(functionp). */
#define DEFINE_CLEANUP(type, function)                 \
	static inline void function##p(type *variable) \
	{                                              \
		if (*variable)                         \
			function(*variable);           \
	}

DEFINE_CLEANUP(FILE *, fclose)

static inline void freep(void *variable)
{
	free(*(void **)variable);
}

static inline void closep(const int *fd)
{
	if (*fd >= 0)
		close(*fd);
}

/* Durations, and instants on CLOCK_MONOTONIC unless a name says "wall". An instant of 0 is unknown. */
typedef int64_t nsec_t;
#define USEC ((nsec_t)1000)
#define MSEC (1000 * USEC)
#define SECOND (1000 * MSEC)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
