#compdef hangsnoop

local verb=${words[(r)(check|watch|audit|report|doctor)]}
local -a scope verdict probes format age evidence specs

scope=(
	'*--pid=[this process and its descendants]:pid:_pids'
	'*--unit=[this systemd unit]:unit:compadd -- ${${(f)"$(systemctl list-units --all --full --plain --no-legend 2>/dev/null)"}%% *}'
	'--timeout=[stop examining after this long]:time (30s): '
)
verdict=(
	'--accept=[fingerprints that raise no alert]:file:_files'
	'--fail-on=[the least certainty that sets the exit status]:certainty:(proven suspected risk)'
	'--metrics-file=[write Prometheus metrics]:file:_files'
)
probes=(
	'*--libc=[also probe this libc]:file:_files'
	'--probes=[which libcs get uprobes]:mode:(all auto off)'
)
format=('--format=[output format]:format:(text json dot html)')
age=('--min-age=[how long before a wait is suspected]:time (30s): ')
evidence=(
	'--evidence=[save what was seen]:file:_files'
	'--redact[leave out arguments and host names]'
)

case ${verb:-check} in
check) specs=($scope $verdict $probes $format $age $evidence) ;;
audit) specs=($scope $verdict $format '--root=[the unit files and scripts under this folder]:folder:_files -/') ;;
report) specs=($verdict $format $age $evidence '2:evidence file:_files') ;;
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
	'1:command:((check\:"what is stuck now" watch\:"report hangs as they happen" audit\:"what can get stuck"
		report\:"replay an evidence file" doctor\:"what can be seen on this host"))'
