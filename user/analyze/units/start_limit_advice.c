#include "analyze/units/start_limit_advice.h"

#include "base/text.h"

enum {
	DEFAULT_BURST = 5,
	LEAST_DELAY_SECONDS = 5,
	USUAL_HEALER_SECONDS = 60,
};

static int64_t whole_seconds(nsec_t duration)
{
	return MIN(duration, 365 * DAY) / SECOND + (duration % SECOND != 0);
}

static const char *healing_advice(struct arena *arena, const struct start_limit_case *c)
{
	const char *unit = text_shell_operand(arena, c->unit);
	const char *command = arena_printf(arena,
	                                   "`systemctl is-active --quiet %s || { systemctl reset-failed %s; "
	                                   "systemctl --no-block restart %s; }`",
	                                   unit, unit, unit);

	if (!c->healer)
		return arena_printf(arena, "Heal %s by its state, from a timer: %s.", c->unit, command);
	return arena_printf(
		arena,
		"In %s, use reset-failed and restart: try-restart does nothing to a unit that is down. "
		"Heal by state on every run, not only when something changed: %s.",
		c->healer, command);
}

/* The healer's own starts count against the limit, so the burst has to leave room for them. The advised
 * interval is a whole number of the healer's periods. */
static const char *window_advice(struct arena *arena, const struct start_limit_case *c)
{
	int64_t period = c->healer_period > 0 ? whole_seconds(c->healer_period) : USUAL_HEALER_SECONDS;
	int64_t delay = MAX(whole_seconds(c->restart_delay), LEAST_DELAY_SECONDS);
	int64_t retries = c->limit_burst > 0 ? MIN(c->limit_burst, 1000) : DEFAULT_BURST;
	/* A window too short for a burst of restarts would be no limit at all. */
	int64_t least = MAX((retries + 2) * delay, whole_seconds(c->limit_interval));
	int64_t periods = (least + period - 1) / period;
	const char *basis = c->healer_period > 0 ? arena_printf(arena, "%s runs every %" PRId64 "s",
	                                                        c->healer ?: "its healer", period)
	                                         : "for a healer that runs every 60s";

	return arena_printf(arena,
	                    "In %s set %sRestartSec=%" PRId64 "s under [Service], and %s=%" PRId64
	                    "s and StartLimitBurst=%" PRId64 " under %s (%s; the burst is %" PRId64
	                    " retries and the healer's %" PRId64 " in that window).",
	                    c->unit, c->restarts_itself ? "" : "Restart=on-failure and ", delay,
	                    c->old_spelling ? "StartLimitInterval" : "StartLimitIntervalSec",
	                    periods * period, retries + periods, c->old_spelling ? "[Service] too" : "[Unit]",
	                    basis, retries, periods);
}

const char *start_limit_advice(struct arena *arena, const struct start_limit_case *c)
{
	return arena_printf(arena, "%s %s", healing_advice(arena, c), window_advice(arena, c));
}
