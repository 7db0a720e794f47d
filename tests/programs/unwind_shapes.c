/* unwind_shapes SHAPE [COUNT]: waits in a stack of that shape. */
#define _GNU_SOURCE
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define FRAME __attribute__((noinline, noclone))

char zeroed_table[1 << 20];
long filled_table[16] = {1};
static char other_stack[1 << 16];
static volatile int returned;
static int count;

#ifdef __x86_64__
#define ENTER "push %rbp\n"
#define SET_FRAME_POINTER "mov %rsp, %rbp\n"
#define CALL_NEXT "call *%rdi\nhlt\n"
#define RETURN_ADDRESS "rip"
#else
#define ENTER "stp x29, x30, [sp, -16]!\n"
#define SET_FRAME_POINTER "mov x29, sp\n"
#define CALL_NEXT "blr x0\nbrk 0\n"
#define RETURN_ADDRESS "x30"
#endif

/* Each marks the end of its stack, or hides its frame, as code without a compiler does. */
void without_frame_information(void (*next)(void));
void like_a_coroutine(void (*next)(void));
void with_hostile_rules(void (*next)(void));
__asm__(".macro function name, rules\n"
        ".type \\name, @function\n"
        "\\name:\n"
        ".cfi_startproc\n" ENTER "\\rules\n" CALL_NEXT ".cfi_endproc\n"
        ".size \\name, . - \\name\n"
        ".endm\n"
        ".text\n"
        "function like_a_coroutine, \".cfi_undefined " RETURN_ADDRESS "\"\n"
#ifdef HOSTILE_RULES
        "function with_hostile_rules, \".cfi_escape " HOSTILE_RULES "\"\n"
#else
        "function with_hostile_rules, nop\n"
#endif
        ".type without_frame_information, @function\n"
        "without_frame_information:\n" ENTER SET_FRAME_POINTER CALL_NEXT
        ".size without_frame_information, . - without_frame_information\n");

/* glibc's own wrappers may save the frame pointer, and this one does not. */
static FRAME void park(void)
{
	syscall(SYS_ppoll, NULL, 0, NULL, NULL);
	returned = 1;
}

static FRAME void fixed_frame(void)
{
	volatile char room[200];

	room[0] = 0;
	park();
	returned = room[0];
}

static FRAME void growing_frame(void)
{
	for (int i = 0; i < count + 3; i++)
		*(volatile char *)alloca(48) = 0;
	park();
	returned = 1;
}

static FRAME void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
	else
		park();
	returned = 1;
}

static FRAME void handler(int signal)
{
	if (signal == SIGUSR1)
		raise(SIGUSR2);
	park();
	returned = 1;
}

static FRAME void handle_on_other_stack(int signal)
{
	struct sigaction action = {.sa_handler = handler, .sa_flags = SA_ONSTACK};

	sigaltstack(&(stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)}, NULL);
	sigaction(signal, &action, NULL);
}

static FRAME void switch_context(void)
{
	ucontext_t context;

	getcontext(&context);
	context.uc_stack = (stack_t){.ss_sp = other_stack, .ss_size = sizeof(other_stack)};
	makecontext(&context, park, 0);
	setcontext(&context);
}

static void *idle(void *argument)
{
	park();
	return argument;
}

static FRAME void join_idle_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, idle, NULL);
	pthread_join(thread, NULL);
	returned = 1;
}

static void (*volatile hook)(void);

static FRAME void replace_hook(void)
{
	hook = fixed_frame;
	park();
	returned = 1;
}

int main(int argc, char **argv)
{
	const char *shape = argv[1];

	count = argc > 2 ? atoi(argv[2]) : 0;
	handle_on_other_stack(SIGUSR1);
	handle_on_other_stack(SIGUSR2);
	handle_on_other_stack(SIGSEGV);
	hook = replace_hook;
	if (!strcmp(shape, "growing"))
		growing_frame();
	if (!strcmp(shape, "deep"))
		recurse(count);
	if (!strcmp(shape, "signals"))
		raise(SIGUSR1);
	if (!strcmp(shape, "vdso"))
		gettimeofday((struct timeval *)(long)argc, NULL);
	if (!strcmp(shape, "context"))
		switch_context();
	if (!strcmp(shape, "coroutine"))
		like_a_coroutine(park);
	if (!strcmp(shape, "bare"))
		without_frame_information(park);
	if (!strcmp(shape, "hostile"))
		with_hostile_rules(park);
	if (!strcmp(shape, "join"))
		join_idle_thread();
#ifdef __x86_64__
	if (!strcmp(shape, "hook"))
		__asm__ volatile("call *%0" : : "m"(hook) : "memory");
#endif
	while (!strcmp(shape, "forks") && count-- > 0 && fork() > 0)
		;
	fixed_frame();
	return 0;
}
