#compdef hangsnoop

local verb=${words[(r)(why|check|run|watch|audit|report|doctor)]}
local -a timeout scope judging verdict mode probes format age evidence observe core specs
local units='compadd -- ${${(f)"$(systemctl list-units --all --full --plain --no-legend 2>/dev/null)"}%% *}'

timeout=('--timeout=[stop examining after this long]:time (30s): ')
scope=(
	'*'{-p+,--pid=}'[this process and its descendants]:pid:_pids'
	'*--unit=[this systemd unit]:unit:'$units
	$timeout
)
judging=(
	'--accept=[fingerprints that raise no alert]:file:_files'
	'--fail-on=[the least certainty that sets the exit status]:certainty:(proven suspected risk)'
)
verdict=($judging '--metrics-file=[write Prometheus metrics]:file:_files')
mode=('--probes=[which libcs get uprobes]:mode:(all auto off)')
probes=($mode '*--libc=[also probe this libc]:file:_files')
observe=('--observe=[how long to watch threads that run or poll]:time (2s): ')
format=('--format=[output format]:format:(text json dot html)')
age=('--min-age=[how long before a wait is suspected]:time (30s): ')
core=('--core=[the process in this core file]:file:_files' '--root=[its programs and libraries]:folder:_files -/')
evidence=(
	'--evidence=[save what was seen]:file:_files'
	'--redact[leave out arguments, journal lines and host names]'
)

case ${verb:-check} in
why) specs=($scope $verdict $probes $format $age $evidence $observe $core '*:process or unit:{_pids; '$units'}') ;;
run)
	specs=($timeout $judging $mode $format $age $evidence $observe
		'--deadline=[explain and end the command after this long]:time: '
		'(-)--[the command to run]:*::command:_normal')
	;;
check) specs=($scope $verdict $probes $format $age $evidence $core) ;;
audit) specs=($scope $verdict $format '--root=[the unit files and scripts under this folder]:folder:_files -/') ;;
report) specs=($verdict $format $age $evidence '--why[say what each thread waits for]' '2:evidence file or folder:_files') ;;
doctor) specs=($scope $probes) ;;
watch)
	specs=($scope $verdict $probes $age
		'--events[print each traced event]'
		'--duration=[end after this long]:time: '
		'--preserve-status[with nothing found, exit as the command did]'
		'--evidence-dir=[save evidence for each finding]:folder:_files -/'
		'--state-dir=[keep open findings across restarts]:folder:_files -/'
		'--journal[send findings to the journal]'
		'--metrics-listen=[serve Prometheus metrics]:address and port: '
		'(-)--[run a command and watch it]:*::command:_normal')
	;;
esac

_arguments $specs \
	'--json[write JSON Lines]' \
	'(- *)--help[list the options]' \
	'(- *)--usage[list the options briefly]' \
	'(- *)--version[print the version]' \
	'1:command:((why\:"what a process or unit waits for" check\:"what is stuck now"
		run\:"a timeout that explains" watch\:"report hangs as they happen" audit\:"what can get stuck"
		report\:"replay an evidence file, or list a folder" doctor\:"what can be seen on this host"))'
