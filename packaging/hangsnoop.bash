# shellcheck shell=bash
# bash completion for hangsnoop(8)

_hangsnoop_options() {
	local scope="--pid --unit --timeout" verdict="--accept --fail-on --metrics-file" probes="--libc --probes"

	case $1 in
	why) echo "$scope $verdict $probes --format --min-age --evidence --redact --observe --core --root" ;;
	check) echo "$scope $verdict $probes --format --min-age --evidence --redact --core --root" ;;
	run) echo "--deadline --timeout --accept --fail-on --probes --format --min-age --evidence --redact --observe" ;;
	watch)
		echo "$scope $verdict $probes --min-age --events --duration --preserve-status --evidence-dir"
		echo "--state-dir --journal --metrics-listen"
		;;
	audit) echo "$scope $verdict --format --root" ;;
	report) echo "$verdict --format --min-age --evidence --redact --why" ;;
	doctor) echo "$scope $probes" ;;
	esac
	echo "--json --help --usage --version"
}

_hangsnoop_pids() {
	(cd /proc && echo [0-9]*)
}

_hangsnoop_units() {
	systemctl list-units --all --full --plain --no-legend 2>/dev/null | cut -d' ' -f1 | sed 's/\\/&&&&/g'
}

_hangsnoop() {
	local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} verb="" source i

	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		why | check | run | watch | audit | report | doctor) verb=${verb:-${COMP_WORDS[i]}} ;;
		--) ((i + 1 == COMP_CWORD)) || before=ARGUMENT ;;
		esac
	done
	# bash splits --format=json into three words.
	[ "$word" = = ] && word=""
	[ "$before" = = ] && before=${COMP_WORDS[COMP_CWORD - 2]}

	case $before in
	--) source=(-c) ;;
	ARGUMENT | --accept | --core | --evidence | --libc | --metrics-file) source=(-f) ;;
	--root | --evidence-dir | --state-dir) source=(-d) ;;
	--format) source=(-W "text json dot html") ;;
	--fail-on) source=(-W "proven suspected risk") ;;
	--probes) source=(-W "all auto off") ;;
	-p | --pid) source=(-W "$(_hangsnoop_pids)") ;;
	--unit) source=(-W "$(_hangsnoop_units)") ;;
	--min-age | --timeout | --observe | --deadline | --duration | --metrics-listen) source=(-W "") ;;
	*)
		case $verb:$word in
		*:-*) source=(-W "$(_hangsnoop_options "${verb:-check}")") ;;
		:*) source=(-W "why check run watch audit report doctor") ;;
		why:*) source=(-W "$(_hangsnoop_pids) $(_hangsnoop_units)") ;;
		report:*) source=(-f) ;;
		*) source=(-W "$(_hangsnoop_options "$verb")") ;;
		esac
		;;
	esac
	[ "${source[0]}" = -W ] || compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen "${source[@]}" -- "$word")
}

complete -F _hangsnoop hangsnoop
