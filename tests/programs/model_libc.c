/* A library with the shape of glibc's malloc and fork, for the locator to read. It is never run. It gives
 * code from other compilers and options, and faults that no real build has. STATES is 3, 2 or 0 (no flag). */
#include <stdbool.h>

/* Kept whole and apart, as functions in separate source files are. */
#ifdef __clang__
#define apart __attribute__((noinline, used))
#else
#define apart __attribute__((noipa))
#endif
#define exported __attribute__((visibility("default"))) apart

#ifndef STATES
#define STATES 3
#endif
#ifndef VERSION
#define VERSION (STATES == 3 ? "2.30" : STATES == 2 ? "2.35" : "2.42")
#endif
#ifndef FIRST_STATE
#define FIRST_STATE (-1)
#endif
#ifndef INITIALISER
#define INITIALISER apart
#endif
#ifndef AFTER_STORE
#define AFTER_STORE ""
#endif
#ifndef RELEASED
#define RELEASED list_lock
#endif
#ifndef CHILD_FLAG
#define CHILD_FLAG __malloc_initialized
#endif

#if STATES == 3
int __malloc_initialized = FIRST_STATE, other_word;
#define untouched(flag) ((flag) < 0)
#define ready(flag) ((flag) > 0)
#elif STATES == 2
bool __malloc_initialized;
#define untouched(flag) (!(flag))
#define ready(flag) (flag)
#else
#define untouched(flag) false
#define ready(flag) true
#endif

struct arena {
	int lock;
	struct arena *next;
} main_arena = {.next = &main_arena};

struct {
	int word, count;
	void *owner;
} list_all_lock;

int list_lock;

apart void enter_kernel(void *argument)
{
	__asm__ volatile("" : : "r"(argument) : "memory");
}

#define take(word) (__sync_bool_compare_and_swap(&(word), 0, 1) ? (void)0 : enter_kernel(&(word)))
#define release(word) (__sync_lock_test_and_set(&(word), 0) > 1 ? enter_kernel(&(word)) : (void)0)
#define each_arena(action)                          \
	for (struct arena *arena = &main_arena;;) { \
		action;                             \
		arena = arena->next;                \
		if (arena == &main_arena)           \
			break;                      \
	}

#if STATES
INITIALISER void ptmalloc_init(void)
{
#ifdef SHARED_EXIT
	__asm__ volatile("js 1f");
#endif
	__malloc_initialized = STATES == 2;
	enter_kernel(&main_arena);
#if STATES == 3
	__malloc_initialized = 1;
	__asm__ volatile(AFTER_STORE : : : "memory");
#endif
}
#else
#define ptmalloc_init()
#endif

exported void malloc_trim(void)
{
	if (untouched(__malloc_initialized))
		ptmalloc_init();
	each_arena(take(arena->lock); enter_kernel(arena); release(arena->lock));
}

apart void __malloc_fork_lock_parent(void)
{
	if (!ready(__malloc_initialized))
		return;
	take(list_lock);
	each_arena(take(arena->lock));
}

apart void __malloc_fork_unlock_parent(void)
{
	if (!ready(__malloc_initialized))
		return;
	each_arena(release(arena->lock));
	release(RELEASED);
}

apart void __malloc_fork_unlock_child(void)
{
	if (!ready(CHILD_FLAG))
		return;
	each_arena(arena->lock = 0);
	list_lock = 0;
}

exported void _IO_list_lock(void)
{
	take(list_all_lock.word);
	list_all_lock.owner = __builtin_frame_address(0);
	list_all_lock.count++;
}

exported void _IO_list_unlock(void)
{
	if (--list_all_lock.count == 0)
		release(list_all_lock.word);
}

exported int fork(void)
{
	int pid;

#ifdef STDIO_INSIDE
	__malloc_fork_lock_parent();
	_IO_list_lock();
#else
	_IO_list_lock();
	__malloc_fork_lock_parent();
#endif
	__asm__ volatile("" : "=r"(pid) : : "memory");
	if (pid == 0) {
		__malloc_fork_unlock_child();
	} else {
		__malloc_fork_unlock_parent();
		_IO_list_unlock();
	}
	return pid;
}

exported const char *gnu_get_libc_version(void)
{
	return VERSION;
}
