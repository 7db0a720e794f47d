#include "analyze/why/habit.h"

struct habit habit_of(unused struct analysis *analysis, unused const struct process *process,
                      unused const struct thread *thread)
{
	return (struct habit){};
}
