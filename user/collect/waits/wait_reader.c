#include "collect/waits/wait_reader.h"

#include <sched.h>

#include "collect/fact_reader.h"
#include "collect/waits/timeout.h"

#define AS_DECLARATION(id, saved_as, object, reader, add_edges, traits) \
	extern const struct wait_reader reader;
WAIT_KIND_TABLE(AS_DECLARATION) /* NOLINT(readability-redundant-declaration): kinds can share a reader */

#define AS_READER(id, saved_as, object, reader, add_edges, traits) [WAIT_##id] = &(reader),
const struct wait_reader *const wait_readers[WAIT_KINDS] = {WAIT_KIND_TABLE(AS_READER)};

const struct wait_reader no_reader = {};

static const struct call_decoder *decoder_of(enum syscall_id call)
{
	static const struct call_decoder *by_call[SYSCALL_IDS];
	static bool is_indexed;

	for (enum wait_kind kind = 0; !is_indexed && kind < WAIT_KINDS; kind++)
		for (const struct call_decoder *decoder = wait_readers[kind]->decoders;
		     decoder && decoder->decode; decoder++)
			by_call[decoder->call] = decoder;
	is_indexed = true;
	return by_call[call];
}

struct wait wait_decode(const struct arch *arch, const struct task_record *record)
{
	struct syscall call = arch_syscall_of(arch, record);
	const struct call_decoder *decoder = decoder_of(call.id);
	struct wait wait = {.call = call.id, .call_number = call.number, .object_bits = {}};

	/* arm64 has no vfork of its own. */
	if (call.id == SYSCALL_clone && call.arguments[0] & CLONE_VFORK)
		wait.call = SYSCALL_vfork;
	if (record->is_frozen)
		wait.sleep = SLEEP_FROZEN;
	else if (record->state == TASK_IS_BLOCKED)
		wait.sleep = SLEEP_UNINTERRUPTIBLE;
	else if (record->state != TASK_IS_WAITING)
		return wait;
	if (decoder && !(record->flags & TASK_FLAGS_ENDING))
		decoder->decode(&call, &wait);
	if (call.id == SYSCALL_futex)
		wait.futex.address &= ~arch->pointer_tag;
	if (record->has_socket_timeout)
		wait.deadline.form = DEADLINE_UNKNOWN;
	return wait;
}

static int read_awaited(struct process_reader *reader, unused const struct need *need, void *holder)
{
	struct thread *thread = holder;
	const struct wait_reader *of_kind = wait_readers[thread->wait.kind];
	int r = timeout_read(reader, thread);

	/* Another thread can unmap the timeout under a blocked call. Only a sleep has nothing else to tell.
	 */
	if (r < 0 && (r != -EFAULT || thread->wait.kind == WAIT_SLEEP))
		return r == -EFAULT ? -ESRCH : r;
	if (!of_kind->read_awaited)
		return 0;
	/* Descriptors are read from the running host, and not through the back end. */
	return reader->target.backend->is_live ? of_kind->read_awaited(reader, thread) : -ENODATA;
}

const struct fact_reader awaited_fact_reader = {.read = read_awaited};
