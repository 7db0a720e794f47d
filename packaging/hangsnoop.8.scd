hangsnoop(8)

# NAME

hangsnoop - say who waits for whom, why it will not end, and what to do

# SYNOPSIS

*hangsnoop* [*check*] [_OPTION_...]++
*hangsnoop watch* [_OPTION_...] [*--* _COMMAND_...]++
*hangsnoop audit* [*--root* _DIR_] [_OPTION_...]++
*hangsnoop report* _FILE_ [_OPTION_...]++
*hangsnoop doctor* [_OPTION_...]

# DESCRIPTION

hangsnoop follows waits through threads, locks, pipes, sockets and systemd jobs.
It reports each root cause once, with its victims, a command that unblocks it
and a lasting fix. It never stops, signals or writes to what it examines, and
never runs its own advice.

A finding is *proven* if every wait was read and nothing left can end it,
*suspected* if a part is a guess, and a *risk* if nothing is stuck yet. What
could not be seen is reported as a gap in coverage.

It needs root, except for *report* and *audit --root*.

# COMMANDS

*check*
	What is stuck now, including hangs older than the tool. The default.

*watch*
	Trace, and report hangs as they begin and end. With a _COMMAND_: attach,
	run it, and end when it ends.

*audit*
	What is not stuck yet, but can be.

*report* _FILE_
	Replay an evidence file, on any machine.

*doctor*
	What can and cannot be seen on this host, and the remedy.

# OPTIONS

A time _T_ is written like 500ms, 30s, 5min or 1h.

## What to examine

The whole host, unless told otherwise. Waits are followed out of the scope.

*--pid* _PID_
	This process and its descendants. Repeatable.

*--unit* _NAME_
	This systemd unit. Repeatable.

*--root* _DIR_
	For *audit*: the unit files and scripts under _DIR_.

*--min-age* _T_
	How long before a wait is suspected; 30s by default. A proof needs no age.

*--timeout* _T_
	Stop examining after _T_, 30s by default, and report what is known.

*--libc* _PATH_
	Also probe this libc, before any process maps it. Repeatable.

*--probes* *all*|*auto*|*off*
	*all*, the default with a scope, puts uprobes on every libc in scope, which
	slows *fork*(2) in every process that maps the same file. *auto*, the
	default for a whole host, puts none on a healthy process.

## What to report

*--json*
	Write JSON Lines.

*--format* *text*|*json*|*dot*|*html*
	For *check*, *audit* and *report*. *dot* is for Graphviz, and *html* is one
	self-contained page.

*--fail-on* *proven*|*suspected*|*risk*
	The least certainty that sets the exit status; *risk* by default.

*--accept* _FILE_
	Known findings, one a line: a fingerprint, an optional last day as
	YYYY-MM-DD, and a reason. They are still printed, but set no exit status and
	raise no alert.

*--evidence* _FILE_
	For *check* and *report*: save what was seen.

*--redact*
	For *check* and *report*: leave out arguments and host names.

*--metrics-file* _FILE_
	Write Prometheus metrics to _FILE_, replacing it by a rename.

## For watch

*--events*
	Print each traced event.

*--duration* _T_
	End after _T_, and end _COMMAND_ too.

*--preserve-status*
	With nothing found, exit as _COMMAND_ did.

*--evidence-dir* _DIR_
	Save evidence for each finding in _DIR_.

*--state-dir* _DIR_
	Keep open findings in _DIR_, so that they outlive a restart.

*--journal*
	Send each record to the journal, with fields.

*--metrics-listen* _ADDR_:_PORT_
	Serve Prometheus metrics at /metrics, without authentication.

## Help

*-?*, *--help*, *--usage*
	List the options.

*-V*, *--version*
	Print the version.

# EXIT STATUS

*0*
	Nothing was found, or a signal ended *watch*.

*1*
	Only suspected findings or risks.

*2*
	A proven finding.

*3*
	Wrong usage, or nothing was found while something could not be examined.

# SIGNALS

SIGHUP makes *watch* read its *--accept* file again. SIGTERM and SIGINT end it.

# ENVIRONMENT

*NO_COLOR*
	If set, text has no colour on a terminal.

*HANGSNOOP_DEBUG*
	If 1, the BPF loader's log goes to stderr. *check* and *report* also say there where
	each thread's chain of waits ends, and so why a wait is not a finding.

# FILES

These are used by *hangsnoop.service*, which runs *watch* on the whole host.

_/etc/default/hangsnoop_
	Further options, in *HANGSNOOP_OPTIONS*.

_/etc/hangsnoop/accept_
	The *--accept* file. *systemctl reload hangsnoop* reads it again.

_/var/lib/hangsnoop/_
	Open findings, and their evidence in _evidence/_.

Alert rules, a dashboard and a runbook are in _/usr/share/hangsnoop/_, or in
_/usr/local/share/hangsnoop/_.

# EXAMPLES

Explain a stuck service, and keep the evidence:

	hangsnoop check --unit exporter --evidence hang.json

Run a test suite, and give up after ten minutes with an explanation:

	hangsnoop watch --duration 10min --preserve-status -- make test

List what the service has found:

	journalctl -x -t hangsnoop HANGSNOOP_TYPE=finding

# SEE ALSO

*systemctl*(1), *journalctl*(1), *bpf*(2)
