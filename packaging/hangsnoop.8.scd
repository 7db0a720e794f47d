hangsnoop(8)

# NAME

hangsnoop - say who waits for whom, why it will not end, and what to do

# SYNOPSIS

*hangsnoop why* [_OPTION_...] [_PID_|_UNIT_...]++
*hangsnoop* [*check*] [_OPTION_...]++
*hangsnoop why*|*check* *--core* _FILE_ [*--root* _DIR_] [_OPTION_...]++
*hangsnoop run* [*--deadline* _T_] [_OPTION_...] *--* _COMMAND_...++
*hangsnoop watch* [_OPTION_...] [*--* _COMMAND_...]++
*hangsnoop audit* [*--root* _DIR_] [_OPTION_...]++
*hangsnoop report* _FILE_|_DIR_ [_OPTION_...]++
*hangsnoop doctor* [_OPTION_...]

# DESCRIPTION

hangsnoop follows waits through threads, locks, pipes, sockets, mounts, devices
and systemd jobs, in native programs and in Python, Java and Go.
It reports each root cause once, with its victims, a command that unblocks it
and a lasting fix. It never stops, signals or writes to what it examines, and
never runs its own advice. *run* and *watch* end only the command that they
have started.

A finding is *proven* if every wait was read and nothing left can end it,
*suspected* if a part is a guess, and a *risk* if nothing is stuck yet. What
could not be seen is reported as a gap in coverage.

Its severity is *critical* if a service, a systemd job, a pod or a container is
held up, *warning* for a stray process or a mere suspicion, and *info* for a
risk.

A finding names the containers and pods of its processes. One about a failed or
looping unit begins with how it last ended, and its last lines in the journal.

A start job that systemd has dropped to break an ordering cycle is a suspected
*job-dropped*. *watch* finds it live, and *check* afterwards, in this boot's
journal. *audit* predicts it from the unit files, as a risk.

It needs root, except for *run*, *report*, *--core* and *audit --root*.

# COMMANDS

*why* [_PID_|_UNIT_...]
	What each thread of these processes or units, and of their descendants,
	waits for, and what is at the end of that. The wait that best explains the
	hang comes first. With no target: each wait on the host that is not idle and
	is *--min-age* old. It takes the options of *check*, prints its findings too,
	and exits as it does. *hangsnoop 4100* is short for *hangsnoop why 4100*.

*check*
	What is stuck now, including hangs older than the tool. The default.

*run* *--* _COMMAND_...
	Like *timeout*(1), but it explains. It prints nothing while all is well, and
	exits as _COMMAND_ did. At a proven hang, or at the *--deadline*, it writes
	the answer of *why* to stderr, saves *--evidence*, ends _COMMAND_ with all
	its descendants, and exits with 124.

*watch*
	Trace, and report hangs as they begin and end. With a _COMMAND_: attach,
	run it, and end when it ends. To have a job fail when it hangs, use *run*.

*audit*
	What is not stuck yet, but can be.

*report* _FILE_
	Replay an evidence file, on any machine. That of *why* or *run* gives their
	answers again.

*report* _DIR_
	List the evidence files of a folder, the oldest first: when each was saved,
	its finding's kind, certainty and severity, its name, and the summary. A file
	that cannot be read is named on stderr. It takes *--json*, *--accept*,
	*--fail-on* and *--redact*, and exits as *check* does.

*doctor*
	What can and cannot be seen on this host, and the remedy.

# OPTIONS

A time _T_ is written like 500ms, 30s, 5min or 1h.

## What to examine

The whole host, unless told otherwise. Waits are followed out of the scope.

*-p*, *--pid* _PID_
	This process and its descendants. Repeatable.

*--unit* _NAME_
	This systemd unit. Repeatable.

*--core* _FILE_
	For *why* and *check*: the process in this core file, from the kernel,
	*gcore*(1) or *coredumpctl dump*. A core has no ages, descriptors or other
	processes, so its findings are at most suspected.

*--root* _DIR_
	For *audit*: the unit files and scripts under _DIR_. With *--core*: the
	programs and libraries under _DIR_, which must be the builds that ran.

*--min-age* _T_
	How long before a wait is suspected; 30s by default. A proof needs no age.

*--timeout* _T_
	Stop examining after _T_, 30s by default, and report what is known.

*--observe* _T_
	For *why* and *run*: watch threads that run or poll for up to _T_, to see what
	they repeat. 2s by default, and 0 for not at all.

*--libc* _PATH_
	Also probe this libc, before any process maps it. Repeatable.

*--probes* *all*|*auto*|*off*
	*all*, the default with a scope, puts uprobes on every libc in scope, which
	slows *fork*(2) in every process that maps the same file. *auto*, the
	default for a whole host, puts none on a healthy process. The default of
	*run* is *off*.

## What to report

*--json*
	Write JSON Lines.

*--format* *text*|*json*|*dot*|*html*
	Not for *watch* or *doctor*. *dot* is for Graphviz, and *html* is one
	self-contained page.

*--fail-on* *proven*|*suspected*|*risk*
	The least certainty that sets the exit status; *risk* by default. For *run*,
	the least that ends _COMMAND_; *proven* by default.

*--accept* _FILE_
	Known findings, one a line: a site or a fingerprint, an optional last day as
	YYYY-MM-DD, and a reason. A site is one place in a program, and a fingerprint
	covers every hang of that shape in it. They are still printed, but set no exit
	status and raise no alert. *run* does not end _COMMAND_ for them. A gap that
	*audit* prints with a fingerprint can be listed too.

*--evidence* _FILE_
	For *why*, *check*, *run* and *report*: save what was seen. With a scope, that
	includes every thread's wait and stack. Without *--redact*, it includes the
	last journal lines of a failed or looping unit.

*--why*
	For *report*: say what each thread waits for, whichever command saved the
	evidence.

*--redact*
	For *why*, *check*, *run* and *report*: leave out arguments, lines of units'
	journals, host names and the addresses of other hosts.

*--metrics-file* _FILE_
	Write Prometheus metrics to _FILE_, replacing it by a rename.

## For run

*--deadline* _T_
	Explain and end _COMMAND_ after _T_, even if no hang is proven. By default,
	and with 0, there is none.

## For watch

*--events*
	Print each traced event.

*--duration* _T_
	End after _T_, and end _COMMAND_ too.

*--preserve-status*
	With nothing found, exit as _COMMAND_ did.

*--evidence-dir* _DIR_
	Save evidence for each finding in _DIR_. It is not redacted, so it can hold
	arguments and a unit's last journal lines.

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

*run* exits as _COMMAND_ did, or else as *timeout*(1) does:

*124*
	It has ended _COMMAND_, at a hang or at the deadline.

*125*
	Wrong usage, or another failure of its own.

*126*, *127*
	_COMMAND_ cannot be executed, or was not found.

# SIGNALS

SIGHUP makes *watch* read its *--accept* file again. SIGTERM and SIGINT end it.

*run* passes signals on to _COMMAND_, but not those that a terminal has sent to
both.

# ENVIRONMENT

*NO_COLOR*
	If set, text has no colour on a terminal.

*HANGSNOOP_DEBUG*
	If 1, the BPF loader's log goes to stderr. *check* and *report* also say there where
	each thread's chain of waits ends, and so why a wait is not a finding.

# FILES

These are used by *hangsnoop.service*, which runs *watch* on the whole host,
also through a shutdown. *hangsnoop-release-var.service* lets a separate _/var_ be
unmounted meanwhile.

_/etc/default/hangsnoop_
	Further options, in *HANGSNOOP_OPTIONS*. A line that has no effect is logged.

_/etc/hangsnoop/accept_
	The *--accept* file. *systemctl reload hangsnoop* reads it again.

_/var/lib/hangsnoop/_
	Open findings, and their evidence in _evidence/_.

Alert rules, a dashboard and a runbook are in _/usr/share/hangsnoop/_, or in
_/usr/local/share/hangsnoop/_.

# EXAMPLES

Explain a stuck service, and keep the evidence:

	hangsnoop why exporter --evidence hang.json

Run a test suite, and give up after ten minutes with an explanation:

	hangsnoop run --deadline 10min -- make test

List what the service has found:

	journalctl -x -t hangsnoop HANGSNOOP_TYPE=finding
	hangsnoop report /var/lib/hangsnoop/evidence

# SEE ALSO

*timeout*(1), *systemctl*(1), *journalctl*(1), *bpf*(2)
