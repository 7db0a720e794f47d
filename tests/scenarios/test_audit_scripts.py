"""Which calls in a script block its unit's job. In each case a runs the script, and b is after a."""
import pytest

from support.unit_trees import SCRIPT, auditor, incident, oneshot, outcome, places, script_cases, service

CALL = "systemctl start b"
BLOCKING = [
    *(f"systemctl {verb} b" for verb in (
        "start", "restart", "try-restart", "condrestart", "reload-or-restart", "try-reload-or-restart",
        "enable --now", "--now enable", "-q start")),
    "/usr/bin/systemctl restart c b.service",
    "systemctl --job-mode replace restart -- 'b.service'",
    "systemctl --job-mode=ignore-requirements start b",
    "systemctl restart 'b*'",
    "systemctl restart {b,c}.service",
    "systemctl \\\n  restart \\\n  b",
    "systemctl restart b # --no-block",
    "systemctl --no-block start c; systemctl start b",
    "true && systemctl restart b || true",
    "x=$(systemctl restart b 2>&1)",
    'echo "done: `systemctl restart b`"',
    "systemctl restart b 2>&1 | logger",
    "read x < <(systemctl restart b)",
    "systemctl restart b &\nwait",
    "systemctl restart b & pid=$!\nsleep 1 &\nwait $pid",
    "x=$(systemctl restart b &)",
    "( cd /; { systemctl restart b; } )",
    "sudo -u root env A=1 nice -n 5 ionice -c3 stdbuf -oL systemctl restart b",
    "flock -w 5 /run/lock systemctl restart b",
    "flock /run/lock -c 'systemctl restart b'",
    "su - root -c 'systemctl restart b'",
    "script -qec 'systemctl restart b' /dev/null",
    "exec systemctl restart b",
    "command systemctl restart b",
    "LC_ALL=C systemctl restart b",
    "bash -ec 'systemctl restart \"$1\"' sh b",
    "eval \"systemctl restart b\"",
    "sh <<EOF\nsystemctl restart b\nEOF",
    "cat <<EOF\n$(systemctl restart b)\nEOF",
    "cat <<-'EOF'\n\tit's text\n\tEOF\nsystemctl restart b",
    "service b restart",
    "invoke-rc.d --quiet b restart",
    "deb-systemd-invoke restart b.service",
    "/etc/init.d/b restart",
    "systemd-run --wait systemctl restart b",
    "systemd-run -p After=a.service /bin/true",
    "U=b\nsystemctl restart \"${U}.service\"",
    "CTL='systemctl -q'\n$CTL restart b",
    "CTL=$(command -v systemctl)\n\"$CTL\" restart b",
    "systemctl restart ${UNIT:-b}",
    ": \"${UNIT:=b}\"\nsystemctl restart $UNIT",
    "f=/etc/b.conf; n=${f##*/}; systemctl restart ${n%.conf}",
    "systemctl restart $(basename /etc/b.conf .conf)",
    "if [ -f /x ]; then U=b; else U=c; fi\nsystemctl restart $U",
    "U=b; [ -f /x ] && U=c\nsystemctl restart $U",
    "for u in c b; do systemctl restart $u; done",
    "ALL='c b'\nfor u in $ALL\ndo\n  systemctl is-active $u || continue\n  systemctl restart $u\ndone",
    "all=(c\n 'd')\nall+=(b)\nfor u in \"${all[@]}\"; do systemctl restart \"$u\"; done",
    "bounce() { local u=$1; shift; systemctl \"$@\" \"$u\"; }\nbounce b restart",
    "function main {\n  bounce\n}\nbounce() { systemctl restart b; }\nmain \"$@\"",
    "retry() { until \"$@\"; do sleep 1; done; }\nretry systemctl restart b",
    "changed=0\nif ! cmp -s x y; then changed=1; fi\nif [ $changed -eq 1 ]; then systemctl restart b; fi",
    "n=0\nwhile read x; do ((n++)); done </x\n[[ $n -gt 0 ]] && systemctl restart b",
    "seen=no\nwhile read x; do [ $seen = yes ] && systemctl restart b; seen=yes; done",
    "while true; do [ -f /x ] && break; exit 1; done\nsystemctl restart b",
    "for i in 1 2; do [ -f /x ] && break; exit 1; done\nsystemctl restart b",
    "for u in c b; do [ -f /$u ] || continue; systemctl restart $u; break; done",
    "check() { [ -f /x ] && return 0; return 1; }\ncheck || exit 0\nsystemctl restart b",
    "case $(hostname) in (web*|db) systemctl restart b;; *) ;; esac",
    "[[ $x =~ ^(a|b)$ ]] || exit\nsystemctl restart b",
    "echo ${a[$((${#a[@]} - 1))]}; systemctl restart b",
    "finish() { systemctl restart b; }\ntrap finish EXIT\nexit 0",
    "echo ${#x} a#b $((1 << 2)); systemctl restart b",
    f'case start in "*") ;; start) {CALL};; esac',
    f"case s in \\?) exit;; s) {CALL};; esac",
    f'p=\'*\'; case s in "$p") ;; s) {CALL};; esac',
    f"case '[a]' in '[a]') {CALL};; esac",
    'u=\'b*c\'; systemctl start ${u%"*"*}',
    f'unset X; [ -z "${{X+x}}" ] && {CALL}',
    f'ping && X=1; [ -z "${{X+x}}" ] && {CALL}',
    "f() { local u; systemctl start ${u-b}; }; f",
    f'f() {{ [ $# -eq 1 ] && {CALL}; }}; f ""',
    f'f() {{ [ "${{1-unset}}" = "" ] && {CALL}; }}; f "" x',
    f'f() {{ shift; for x; do {CALL}; done; }}; f a ""',
    f'X=$(cat /x); [ -z "${{X:+x}}" ] && {CALL}',
    "unset u; u+=b; systemctl start $u",
    'IFS=:; v=a::b; set -- $v; [ -z "$2" ] && systemctl start $3',
    "IFS=': '; v=':a : b:'; set -- $v; [ $# = 3 ] && systemctl start $3",
    f'set -- a b; IFS=,; [ "$*" = a,b ] && {CALL}',
    'all=(b service); IFS=.; u=${all[*]}; systemctl start "$u"',
    'set -- b .service; IFS=; systemctl start "$*"',
    f'[ -z "$(command -v foo)" ] && {CALL}',
    f'p=$(which foo); f() {{ [ "x$1" = x ] && {CALL}; }}; f "$p"',
    f'[ "$(type -t foo)" = file ] && {CALL}',
    f'[ "$(which systemctl)" = /bin/systemctl ] && {CALL}',
    "p=$(type -P foo); ${p:-systemctl} start b",
    "$(which sudo) $(command -v systemctl) start b",
    f"f() {{ {CALL}; }}; $(command -v f)",
    f'[ -z "$(readlink $0)" ] && {CALL}',
    f'[ -n "$1" ] || $(readlink $0) again; [ "$1" = again ] && {CALL}',
    "systemctl start $(basename -s .conf /etc/b.conf)",
    "systemctl start $(basename --suffix=.conf /etc/c.conf /etc/b.conf)",
    "systemctl start $(basename -a /etc/c /etc/b/)",
    f"{{ cd /srv/app || {CALL}; }} | logger",
    f"x=$(cd /srv/app || {CALL})",
    f'[ -z "$(cd /srv/app && pwd)" ] && {CALL}',
    f"[ $(cd /srv/app && echo yes || echo no) = no ] && {CALL}",
    f"x=$(({CALL}) 2>&1)",
    f"(({CALL}) )",
    f"((cd /; ping) || ({CALL}))",
    f"(({CALL}))",
    "systemctl --legend no start b",
    f"SYSTEMD_OFFLINE=1; {CALL}",
    f"export SYSTEMD_OFFLINE=1; export -n SYSTEMD_OFFLINE; {CALL}",
    f"trap '{CALL}' EXIT; set -e; backup; trap - EXIT",
    f"trap '{CALL}' EXIT; ping || exit; trap - EXIT",
    f"trap '{CALL}' EXIT; ping && trap - EXIT",
    f"trap '{CALL}' EXIT; ( trap - EXIT ); trap - INT ERR",
    f"trap '{CALL}' EXIT ERR; trap - EXIT; backup",
    f"trap 'trap - EXIT; {CALL}' EXIT",
    f"trap '{CALL}' EXIT; trap -p EXIT",
    "set -eo allexport; U=b; sh -c 'systemctl start $U'",
    'systemctl start "$(echo -n b; echo .service)"',
    'systemctl start "$(echo -ne b; echo -E -n .service)"',
    f"bash +e -c '{CALL}'",
    f"bash -u +o posix +n -c '{CALL}'",
    f'ping && X=; [ -z "${{X+x}}" ] && {CALL}',
    f'ping && X=; [ -n "${{X+x}}" ] && {CALL}',
    'ping && u=; ping && u=c; ping && u=b; [ -n "$u" ] && systemctl start ${u:-c}',
    "((/bin/systemctl -q start b))",
]
HARMLESS = [
    "awk '/systemctl restart/ { print }' /var/log/syslog",
    *(f"systemctl {verb} b" for verb in (
        "status", "is-active", "show -p MainPID", "enable", "reset-failed", "stop", "kill",
        "--no-block restart", "--user restart", "-H host restart", "-M box restart",
        "--job-mode=ignore-dependencies start")),
    "systemctl restart b --no-block",
    "OPTIONS=--no-block\nsystemctl $OPTIONS restart b",
    "systemctl restart c bb",
    "systemctl daemon-reload",
    "systemctl status \"$(cat /x)\"",
    "systemctl --no-block start \"$(cat /x)\"",
    "# systemctl restart b",
    "true # ; systemctl restart b",
    "echo systemctl restart b",
    "logger \"run: systemctl restart b; soon\"",
    "echo '$(systemctl restart b)'",
    "cat >/x <<EOF\nsystemctl restart b\nEOF",
    "cat <<'EOF'\n$(systemctl restart b)\nEOF",
    "systemctl restart b &\nsleep 20",
    "systemctl restart b &\nsleep 1 & wait $!",
    "( systemctl restart b & )\nwait",
    "x=$(systemctl restart b >/dev/null 2>&1 &)",
    "( systemctl restart b & ) &\nwait",
    "setsid -f systemctl restart b",
    "ssh host systemctl restart b",
    "systemd-run systemctl restart b",
    "systemd-run --on-active=5 -p After=a.service systemctl restart b",
    "service b status",
    "unused() { systemctl restart b; }",
    "systemctl() { command systemctl --no-block \"$@\"; }\nsystemctl restart b",
    "exit 0\nsystemctl restart b",
    "U=b\nU=c\nsystemctl restart $U",
    "U=c\n( U=b )\nsystemctl restart $U",
    "U=c\nf() { local U=b; }\nf\nsystemctl restart $U",
    "case \"$1\" in stop) systemctl restart b;; esac",
    "if [ -d /run/systemd/system ]; then systemctl --no-block restart b; else service b restart; fi",
    "[ -r /etc/default/x ] && . /etc/default/x",
    "rsync -a x y; /usr/bin/curl -s z",
    f"p='*'; case s in $p) ;; s) {CALL};; esac",
    f'case a-b in "a-"*) ;; *) {CALL};; esac',
    f'X=; [ -z "${{X+x}}" ] && {CALL}',
    f'unset X; [ -n "$X" ] && {CALL}',
    f'f() {{ [ $# -eq 1 ] && {CALL}; }}; f; f "$@"',
    f'f() {{ [ "${{2-unset}}" = "" ] && {CALL}; }}; f ""',
    f"f() {{ shift; for x; do {CALL}; done; }}; f a",
    f"v='a  b '; set -- $v; [ $# = 2 ] || {CALL}",
    f'set -- a b; [ "$*" = "a b" ] || {CALL}',
    f'[ -z "$(command -v systemctl)" ] && {CALL}',
    'RM=$(which rm); $RM "$(cat /x)"',
    f"$(which echo) {CALL}",
    f'[ -z "$(readlink -f $0)" ] && {CALL}',
    "systemctl start $(basename -s .conf /etc/c.conf)",
    "systemctl start $(basename /etc/c b)",
    f'[ "$(cd "${{0%/*}}" || exit; pwd)" = /usr/local/bin ] || {CALL}',
    f'[ "$(cd "${{0%/*}}" >/dev/null && pwd)" = /usr/local/bin ] || {CALL}',
    "x=$(((1 + 2) * (3))); ((x = (x + 1) * 2)); (( x > 1 ))",
    f"export SYSTEMD_OFFLINE=1; {CALL}",
    "systemctl --legend no list-units b; systemctl cat b; systemctl set-property b A=1",
    'verb=; ping && verb=start; [ -n "$verb" ] && systemctl $verb c',
    f"trap '{CALL}' EXIT; trap - EXIT; backup",
    f"trap '{CALL}' 0 ERR; echo armed; trap '' EXIT ERR",
    f"trap '{CALL}' EXIT; trap 'rm /x' EXIT",
    f"trap '{CALL}' EXIT; trap EXIT",
    "while ping; do trap 'rm /x' EXIT; backup; trap - EXIT; done",
]
UNCLEAR = [
    """awk '{ system("systemctl restart " $1) }' /etc/units""",
    "systemctl restart \"$(cat /etc/which)\"",
    "systemctl restart \"$1\"",
    "systemctl restart app-$ROLE",
    "systemctl \"$ACTION\" b",
    "while read u; do systemctl restart $u; done </etc/list",
    "ls /etc/x | xargs -n1 systemctl restart",
    "\"$HOOK\"",
    ". /etc/missing.sh",
    "/opt/missing",
    "curl -s z | sh",
    "with-retries 3 systemctl restart b",
    "[ -x /opt/hook ] && /opt/hook",
    "python3 -c 'import os; os.system(\"systemctl restart b\")'",
    "if true; then",
    "echo 'never closed",
    'systemctl start $(basename /etc/b.conf "$(cat /x)")',
    "systemctl --new-option value start b",
    "systemctl new-verb b",
    "set -a; set +o allexport; U=b; sh -c 'systemctl start $U'",
    "systemctl start $(echo -e 'c\\nb')",
]


@pytest.fixture
def audit(hangsnoop, tmp_path):
    return auditor(hangsnoop, tmp_path)


@pytest.mark.parametrize("script, wanted", script_cases(cycle=BLOCKING, clean=HARMLESS, gap=UNCLEAR))
def test_script(audit, script, wanted):
    result = audit(incident(script))
    assert outcome(result) == wanted, result
    assert wanted == "gap" or not result.select("coverage"), result


@pytest.mark.parametrize("script, wanted", script_cases(cycle=[
    f"systemd-notify --status='Getting ready'; {CALL}",
    f"systemd-notify --status READY=1 READY=0; {CALL}",
    f"if ping; then systemd-notify --ready; exit 0; fi; {CALL}",
    f"f() {{ if ping; then systemd-notify --ready; return; fi; {CALL}; }}; f",
], clean=[
    f"f() {{ if ping; then systemd-notify --ready; return; fi; }}; f; {CALL}",
    f"while :; do if ping; then systemd-notify --ready; break; fi; done; {CALL}",
    f"( if ping; then systemd-notify --ready; exit; fi ); {CALL}",
    f"trap '{CALL}' EXIT; if ping; then systemd-notify --ready; exit; else exec systemd-notify --ready; fi",
    f'if [ -n "$NOTIFY_SOCKET" ]; then systemd-notify --ready; exec app; fi; {CALL}',
    f"systemd-notify --status=up --ready; {CALL}",
    f"systemd-notify STATUS=up READY=1; {CALL}",
    f"systemd-notify $'STATUS=up\\nREADY=1'; {CALL}",
]))
def test_a_call_blocks_until_the_script_is_ready(audit, script, wanted):
    unit = service(body=f"Type=notify\nExecStart=/{SCRIPT}")
    assert outcome(audit({**incident(script), "a.service": unit})) == wanted


def test_sourced_and_nested_scripts_keep_their_own_lines(audit):
    files = incident('HERE=$(cd "$(dirname "$0")" && pwd)\nexport UNIT=b\n"$HERE/inner" go')
    files["usr/local/bin/inner"] = '#!/bin/sh\n. "${0%/*}/../lib/common"\ncase $1 in go) bounce;; esac\n'
    files["usr/local/lib/common"] = "# helpers\n\nbounce() {\n  systemctl restart $UNIT\n}\n"
    finding, = audit(files).findings
    assert places(finding) == ["a.service:5", "common:4", "b.service:2"]


@pytest.mark.parametrize("runner", ["run-parts /etc/hooks", "for h in /etc/hooks/*; do $h; done"])
def test_a_folder_of_hooks(audit, runner):
    finding, = audit({**incident(runner), "etc/hooks/10-b": "#!/bin/sh\nsystemctl restart b\n"}).findings
    assert "10-b:2" in places(finding)


@pytest.mark.parametrize("folder, wanted", [("devops", "cycle"), ("dev", "gap"), ("run/hooks", "gap")])
def test_only_runtime_folders_have_unknown_files(audit, folder, wanted):
    files = {**incident(f"for h in /{folder}/*; do $h; done"), f"{folder}/hook": f"#!/bin/sh\n{CALL}\n"}
    assert outcome(audit(files)) == wanted


@pytest.mark.parametrize("setting", ["Environment=X=1 'UNIT=c b'", "EnvironmentFile=-/etc/default/a"])
def test_the_units_environment(audit, setting):
    files = incident("systemctl restart $UNIT", more=setting)
    assert outcome(audit({**files, "etc/default/a": "# note\r\n UNIT = \"c b\" \r\n"})) == "cycle"


def test_a_script_saved_on_windows(audit):
    script = "\ufeff#!/bin/sh\r\nif true; then\r\n  systemctl \\\r\n  restart b\r\nfi\r\n"
    finding, = audit({**incident(), SCRIPT: script}).findings
    assert "sync.sh:3" in places(finding)


@pytest.mark.parametrize("content, wanted", [
    (b"\x7fELF systemctl restart b", "clean"),
    (b"#!/usr/bin/python3\nprint(1)\n", "clean"),
    (b"#!/usr/bin/python3\nrun(['systemctl', 'restart', 'b'])\n", "gap"),
    ("#!/bin/sh\nsystemctl restart b\n".encode("utf-16"), "gap"),
    (b"#!/bin/sh\n" + b"#" * (1 << 20), "gap"),
    (b"$(" * 100000, "gap"),
    (b"f() { f; f; }; f; . /usr/local/bin/sync.sh; /usr/local/bin/sync.sh", "clean"),
    (b"for a in 1 2 3 4 5 6 7 8 9; do " * 12 + b"x=$x$x; " + b"done; " * 12, "gap"),
], ids=["compiled", "python", "python-call", "utf-16", "huge", "deep", "recursive", "endless"])
def test_what_cannot_be_followed(audit, content, wanted):
    assert outcome(audit({**incident(), SCRIPT: content})) == wanted


def test_a_checked_gap_is_accepted_until_its_code_changes(hangsnoop, tmp_path):
    script = '"$(cat /run/hook)"'
    accept = tmp_path / "accept"
    gap, = auditor(hangsnoop, tmp_path / "first")(incident(script)).select("coverage", blind=True)
    accept.write_text(f"{gap['fingerprint']} the hook only sends mail\n")

    def audit(folder, files):
        return auditor(hangsnoop, tmp_path / folder)(files, "--accept", accept)

    moved = audit("moved", incident(script))
    assert moved.status == 0 and moved.select("coverage", accepted=True, blind=False), moved
    assert audit("saved-on-windows", {name: text.replace("\n", "\r\n")
                                      for name, text in incident(script).items()}).status == 0
    assert audit("edited", incident(script.replace("hook", "other"))).status == 3
    assert audit("shared", {**incident(script), "c.service": oneshot(f"/{SCRIPT}")}).status == 3
