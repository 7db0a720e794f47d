/* Counts the system calls of a few processes, and of the children that they start meanwhile. While it is
 * attached every call on the host is a little slower, so it is attached only for seconds.
 *
 * Of a process's memory it reads only what names a call's object: a path, a socket address or a lock's range.
 */
#include "descriptors.h"
#include "exiting_task.h"
#include "pids.h"

#include "call_record.h"
#include "registers.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum {
	MOST_OPENED = 512,
	DEEPEST_DESCENDANT = 4,
	SET_LOCK = 6,
	SET_OPEN_FILE_LOCK = 37,
	FAMILY_UNIX = 1,
	FAMILY_INET = 2,
	FAMILY_INET6 = 10,
	/* An address's bytes up to the end of its host part. Padding may hold anything. */
	INET_BYTES = 8,
	INET6_BYTES = 24,
	UNIX_BYTES = 110
};

struct inode___numbered {
	unsigned long i_ino;
} __attribute__((preserve_access_index));

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1); /* user space sets it */
	__type(key, int);
	__type(value, int);
} watched SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MOST_TALLIES);
	__type(key, struct tally_key);
	__type(value, struct tally);
} tallies SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MOST_TALLIES);
	__type(key, int);
	__type(value, int);
} objects_of_thread SEC(".maps");

/* The path that each file was last opened by. A loop may close a file right after it has tried its lock. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MOST_OPENED);
	__type(key, __u64);
	__type(value, char[LONGEST_OBJECT_NAME]);
} opened SEC(".maps");

/* A tally is too large for the stack. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct tally);
} drafts SEC(".maps");

/* User space sets the first two before it attaches the programs. */
__u8 shapes[MOST_CALL_NUMBERS];
__u64 began; /* on CLOCK_BOOTTIME */
__u64 lost;

/* Fills in whose call it is. Returns false if it is of no interest. */
static __always_inline bool identify(struct task_struct *self, struct tally_key *key)
{
	struct task_struct *task = self;

	for (int depth = 0; depth <= DEEPEST_DESCENDANT; depth++) {
		key->pid = visible_pid(task);
		if (bpf_map_lookup_elem(&watched, &key->pid)) {
			key->tid = visible_tid(task);
			if (depth)
				bpf_get_current_comm(key->child, sizeof(key->child));
			return true;
		}
		if (BPF_CORE_READ(task, group_leader, start_boottime) < began)
			return false;
		task = BPF_CORE_READ(task, real_parent);
	}
	return false;
}

static __always_inline struct inode *inode_at(struct task_struct *task, __u32 fd)
{
	struct file *file = file_at(BPF_CORE_READ(task, files), fd);

	return BPF_CORE_READ(file, f_inode);
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

static __always_inline __u64 hash_name(const struct tally *draft)
{
	__u64 hash = 1;

	for (int i = 0; i < LONGEST_OBJECT_NAME / 8; i++)
		hash = mix(hash, draft->name.words[i]);
	return hash;
}

static __always_inline void read_address(struct tally *draft, const char *address, __u64 size)
{
	char *name = draft->name.bytes;
	__u16 family;

	/* Keeps the compiler from testing one copy of the size and passing another. */
	asm volatile("" : "+r"(size));
	if (size < 3 || bpf_probe_read_user(name, 3, address))
		return;
	family = (__u16)draft->name.words[0];
	if (family == FAMILY_INET)
		bpf_probe_read_user(name, INET_BYTES, address);
	else if (family == FAMILY_INET6)
		bpf_probe_read_user(name, INET6_BYTES, address);
	else if (family == FAMILY_UNIX && size <= UNIX_BYTES)
		bpf_probe_read_user_str(name + 3, size - 2, address + 3);
}

static __always_inline void note_lock(struct task_struct *task, __u32 fd, struct tally_key *key,
                                      struct tally *draft)
{
	struct inode *inode = inode_at(task, fd);
	const char *path = bpf_map_lookup_elem(&opened, &inode);

	key->object = draft->inode = BPF_CORE_READ((struct inode___numbered *)inode, i_ino);
	if (path)
		bpf_probe_read_kernel(draft->name.bytes, sizeof(draft->name), path);
}

static __always_inline void note_path(struct task_struct *task, const struct pt_regs *registers, long result,
                                      struct tally_key *key, struct tally *draft)
{
	int wanted = path_argument(draft->shape);
	struct inode *inode;
	__u64 path = 0;

	/* The verifier allows only a constant index into the stack. */
#pragma unroll
	for (int i = 0; i < 4; i++)
		path |= call_argument(registers, i) & -(__u64)(i == wanted);
	bpf_probe_read_user_str(draft->name.bytes, sizeof(draft->name), (void *)path);
	key->object = hash_name(draft);
	if (draft->shape < SHAPE_OPEN || result < 0)
		return;
	inode = inode_at(task, result);
	bpf_map_update_elem(&opened, &inode, draft->name.bytes, BPF_ANY);
}

static __always_inline void note_object(struct task_struct *task, const struct pt_regs *registers,
                                        long result, struct tally_key *key, struct tally *draft)
{
	int second = (int)call_argument(registers, 1);

	if (draft->shape == SHAPE_FCNTL && second != SET_LOCK && second != SET_OPEN_FILE_LOCK)
		draft->shape = SHAPE_PLAIN;
	if (draft->shape == SHAPE_VALUES) {
		key->object = call_argument(registers, 0);
		key->detail = second;
	} else if (draft->shape == SHAPE_FD) {
		struct inode *inode = inode_at(task, call_argument(registers, 0));

		key->object = (__u32)call_argument(registers, 0);
		draft->inode = BPF_CORE_READ((struct inode___numbered *)inode, i_ino);
	} else if (draft->shape == SHAPE_FLOCK) {
		note_lock(task, call_argument(registers, 0), key, draft);
		key->detail = second;
	} else if (draft->shape == SHAPE_FCNTL) {
		note_lock(task, call_argument(registers, 0), key, draft);
		bpf_probe_read_user(&draft->lock, sizeof(draft->lock), (void *)call_argument(registers, 2));
		key->detail = mix(mix(draft->lock.type, draft->lock.start), draft->lock.length);
	} else if (draft->shape == SHAPE_CONNECT) {
		read_address(draft, (void *)call_argument(registers, 1), (__u32)call_argument(registers, 2));
		key->object = hash_name(draft);
	} else if (draft->shape >= SHAPE_PATH) {
		note_path(task, registers, result, key, draft);
	}
}

static __always_inline bool may_note_another_object(int tid)
{
	int *count = bpf_map_lookup_elem(&objects_of_thread, &tid);

	if (!count)
		return !bpf_map_update_elem(&objects_of_thread, &tid, &(int){1}, BPF_ANY);
	if (*count >= MOST_OBJECTS_OF_THREAD)
		return false;
	++*count;
	return true;
}

static __always_inline void count(struct tally_key *key, struct tally *draft, long result)
{
	struct tally *tally = bpf_map_lookup_elem(&tallies, key);
	__u64 now = bpf_ktime_get_ns();

	if (!tally) {
		/* A thread's children have an allowance of their own. */
		if (draft->shape && !may_note_another_object(key->child[0] ? -key->tid : key->tid))
			key->object = key->detail = draft->shape = 0;
		draft->first = now;
		bpf_map_update_elem(&tallies, key, draft, BPF_NOEXIST);
		tally = bpf_map_lookup_elem(&tallies, key);
	}
	if (!tally) {
		__sync_fetch_and_add(&lost, 1);
		return;
	}
	__sync_fetch_and_add(&tally->count, 1);
	if (result > 0)
		__sync_fetch_and_add(&tally->total, result);
	tally->last = now;
}

static __always_inline struct tally *new_draft(void)
{
	struct tally *draft = bpf_map_lookup_elem(&drafts, &(__u32){0});

	if (draft)
		__builtin_memset(draft, 0, sizeof(*draft));
	return draft;
}

/* Whether a child's call is worth counting. Failures under /usr and /lib are not, since every program tries
 * many such paths as it starts. */
static __always_inline bool is_telling_of_child(const struct tally *draft, long result)
{
	const char *path = draft->name.bytes;

	if (draft->shape < SHAPE_PATH)
		return draft->shape >= SHAPE_FLOCK;
	return result < 0 && !(path[0] == '/' && path[1] == 'u' && path[2] == 's' && path[3] == 'r') &&
	       !(path[0] == '/' && path[1] == 'l' && path[2] == 'i' && path[3] == 'b');
}

SEC("raw_tp/sys_exit")
int count_call(__u64 *arguments)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	long result = (long)arguments[1];
	struct tally_key key = {};
	struct pt_regs registers;
	struct tally *draft;
	__u64 number;

	if (!identify(task, &key) ||
	    bpf_probe_read_kernel(&registers, sizeof(registers), (void *)arguments[0]))
		return 0;
	number = (__u32)call_number(&registers);
	draft = new_draft();
	if (!draft || number >= MOST_CALL_NUMBERS || !is_64_bit(&registers))
		return 0;
	key.number = (int)number;
	key.result = result > 0 ? 1 : (int)result;
	draft->shape = shapes[number];
	registers_in_dwarf_order(draft->registers, &registers);
	note_object(task, &registers, result, &key, draft);
	if (!key.child[0] || is_telling_of_child(draft, result))
		count(&key, draft, result);
	return 0;
}

SEC("raw_tp/sched_process_exit")
int count_exit(__u64 *arguments)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct tally_key key = {.number = CHILD_EXITED};
	__u64 ids = bpf_get_current_pid_tgid();
	struct tally *draft;

	if ((__u32)ids != ids >> 32 || !identify(task, &key) || !key.child[0])
		return 0;
	key.result = BPF_CORE_READ((struct task_struct___exiting *)task, exit_code) != 0;
	draft = new_draft();
	if (draft)
		count(&key, draft, 0);
	return 0;
}
