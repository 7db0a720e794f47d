#include "model/answer.h"

const char *const answer_state_names[ANSWER_STATES] = {
	[STATE_BLOCKED] = "blocked",   [STATE_POLLING] = "polling", [STATE_IDLE] = "idle",
	[STATE_SLEEPING] = "sleeping", [STATE_RUNNING] = "running", [STATE_STOPPED] = "stopped",
};

const char *const cause_type_names[CAUSE_TYPES] = {
	[CAUSE_UNKNOWN] = "unknown",   [CAUSE_CYCLE] = "cycle",       [CAUSE_STOPPED] = "stopped",
	[CAUSE_TERMINAL] = "terminal", [CAUSE_HOLDER] = "holder",     [CAUSE_PEER] = "peer",
	[CAUSE_REMOTE] = "remote",     [CAUSE_ZOMBIE] = "zombie",     [CAUSE_KERNEL] = "kernel",
	[CAUSE_NO_WAKER] = "no-waker", [CAUSE_SPINNING] = "spinning", [CAUSE_BUSY] = "busy",
	[CAUSE_TIMER] = "timer",       [CAUSE_WORK] = "work",         [CAUSE_FILESYSTEM] = "filesystem",
	[CAUSE_DEVICE] = "device",
};
