"""What a script carries to a later call: over rounds and jumps, in definitions, and past code that is not
seen. In each case a runs the script, and b is after a."""
import pytest

from support.unit_trees import LIB, SCRIPT, auditor, incident, oneshot, outcome, script_cases

CALL = "systemctl restart b"
BLOCKING = [
    f"n=0\nfor h in $(cat /x); do [ $n -ge 1 ] && {CALL}; ping $h || n=1; done",
    f"last=\nfor f in *; do [ -n \"$last\" ] && {CALL}; last=$f; done",
    "x=c y=c z=c\nwhile ping; do systemctl restart $z; z=$y; y=$x; x=b; done",
    "u=c\nfor i in 1 2; do if ping; then u=b; break; fi; u=c; done\nsystemctl restart $u",
    "u=c\nwhile ping; do systemctl restart $u; if ping; then u=b; continue; fi; u=c; done",
    "u=c\nfor i in 1; do while :; do u=b; break 2; done; u=c; done\nsystemctl restart $u",
    "pick() { u=b; ping && return; u=c; }\npick\nsystemctl restart $u",
    "u=c\ncase x in x) u=b;& y) systemctl restart $u;; esac",
    "down=0\ntrap '[ $down = 1 ] && systemctl start b' EXIT\nset -e; down=1; backup; down=0",
    "ping && set -- c b || set -- d b\nshift\nsystemctl restart $1",
    f"step() {{ case $1 in 1) step 2;; 2) step 3;; 3) {CALL};; esac; }}\nstep 1",
    f"if ping; then f() {{ {CALL}; }}; else f() {{ :; }}; fi\nf",
    f"systemctl() {{ :; }}\nunset -f systemctl\n{CALL}",
    f"( systemctl() {{ :; }} )\n{CALL}",
    f"f() {{ {CALL}; }}\nexport -f f\nbash -c f",
    "shopt -s expand_aliases\nalias sc='systemctl restart'\nsc b",
    "shopt -s expand_aliases\nalias sudo='sudo ' sc=systemctl\nsudo sc restart b",
    f"alias systemctl='systemctl --no-block'\n{CALL}",
    "u=c\ndeclare -n r=u\nr=b\nsystemctl restart $u",
    "pick() { local -n out=$1; out=b; }\nu=c\npick u\nsystemctl restart $u",
    "u=c\nprintf -v u '%s.%s' b service\nsystemctl restart $u",
    "systemctl restart $(printf '%s\\n' c b)",
    "all=c,b\nIFS=,\nfor u in $all; do systemctl restart $u; done",
    "IFS=$'\\n\\t'\nall=$'c\\nb'\nsystemctl restart $all",
    "words='restart b'\ncall=(systemctl $words)\n\"${call[@]}\"",
    f"n=0\nlet 'x=1, n=1'\n[ $n = 1 ] && {CALL}",
    f"n=$[1]\n[ $n = 1 ] && {CALL}",
    f"echo $(( $({CALL}; echo 1) + 1 ))",
    f"shopt -s lastpipe\nn=0\nping | read n\n[ $n = 1 ] && {CALL}",
    f"shopt -s nocasematch\ncase A in a) {CALL};; esac",
    f"cd /missing || {CALL}",
    f"find /etc -name x -exec sh -c '{CALL}' \\;",
    f"on=0\n[ -f /etc/default/a ] && . /etc/default/a\n[ $on = 1 ] && {CALL}",
    f"on=0\neval \"$(blkid -o export /dev/x)\"\ncase $on in 1) {CALL};; esac",
    f"on=0\ndeclare \"$(cat /x)=1\"\n[ $on = 1 ] && {CALL}",
]
HARMLESS = [
    "u=c\nfor h in $(cat /x); do systemctl restart $u; u=d; done",
    f"n=0\nfor h in one; do [ $n = 1 ] && {CALL}; n=1; done",
    "u=c\nwhile ping; do if ping; then u=b; exit; fi; done\nsystemctl restart $u",
    "u=c\nfor i in 1 2; do if ping; then u=b; break; fi; systemctl restart $u; done",
    "all=\nwhile read x; do all=\"$all $x\"; done\nlogger $all",
    "down=0\ntrap '[ $down = 1 ] && systemctl start b' EXIT\nbackup",
    f"shopt -s expand_aliases\nalias systemctl='systemctl --no-block'\n{CALL}",
    "alias sc=systemctl\nunalias sc\nsc restart b",
    "alias ls='ls -l'\nls \"it's; systemctl\"",
    "u=b\ndeclare -n r=u\nr=c\nsystemctl restart $u",
    "u=b\nprintf -v u %s c\nsystemctl restart $u",
    f"f() {{ {CALL}; }}\nbash -c f",
    "systemctl --no-bl restart b",
    f"{CALL} & disown\nwait",
    f"[ -z \"$INVOCATION_ID\" ] && {CALL}",
    f"SYSTEMD_OFFLINE=1 {CALL}",
    f"verb=$1\n[ -f /etc/default/a ] && . /etc/default/a\n[ \"$verb\" = stop ] && {CALL}",
    f"[ -f /etc/default/a ] && . /etc/default/a\non=0\n[ $on = 1 ] && {CALL}",
    "lsblk -P | grep ext4 | while read line; do eval \"$line\"; done",
    "mdadm --detail --export /dev/md0 >/run/x.$$\n. /run/x.$$",
    "eval DISK_$(cat /x)=\\$1",
    "chroot /mnt systemctl restart b",
    "while systemctl is-active b; do sleep 1; done",
    "until systemctl is-active c; do sleep 1; done",
]
UNCLEAR = [
    "u=c\nwhile ping; do systemctl restart $u; u=x$u; done",
    "u=c\nprintf -v u %03d 1\nsystemctl restart $u",
    "declare -n r=$(cat /x)\nr=b",
    "if ping; then declare -n r=u; else declare -n r=v; fi",
    "alias \"$(cat /x)\"",
    "all=(c c)\nall[1]=b\nsystemctl restart \"${all[@]}\"",
    "declare -l u\nu=B\nsystemctl restart $u",
    "REPLY=c\nread\nsystemctl restart $REPLY",
    "u=c\n[ -f /etc/default/a ] && . /etc/default/a\nsystemctl restart $u",
    "u=c\neval \"$(lsblk -P)\"\nsystemctl restart $u",
    "eval \"$(lsblk)\"",
    "lsblk -P | sed s/^/x/ | while read line; do eval \"$line\"; done",
    "lsblk -P | while read line; do eval \"$line\"; done </etc/commands",
    "lsblk -P >/run/x.$$\ncurl z >>/run/x.$$\n. /run/x.$$",
    "curl z >/run/x.$$\nlsblk -P >>/run/x.$$\n. /run/x.$$",
    "with-retries service b restart",
    f"sg adm -c '{CALL}'",
    f"chroot / {CALL}",
    "until systemctl is-active b; do sleep 1; done",
]


@pytest.fixture
def audit(hangsnoop, tmp_path):
    return auditor(hangsnoop, tmp_path)


@pytest.mark.parametrize("script, wanted", script_cases(cycle=BLOCKING, clean=HARMLESS, gap=UNCLEAR))
def test_what_is_carried(audit, script, wanted):
    assert outcome(audit(incident(script))) == wanted


def test_sh_expands_aliases_unasked(audit):
    script = f"#!/bin/sh\nalias systemctl='systemctl --no-block'\n{CALL}\n"
    assert outcome(audit({**incident(), SCRIPT: script})) == "clean"


@pytest.mark.parametrize("settings, wanted", [({}, "cycle"), ({"etc/default/a": "X=1\n"}, "clean")])
def test_an_environment_file_that_the_tree_lacks_can_set_anything(audit, settings, wanted):
    files = incident(f"[ ${{ON:-no}} = yes ] && {CALL}", more="EnvironmentFile=-/etc/default/a")
    assert outcome(audit({**files, **settings})) == wanted


def test_a_script_with_too_many_combinations_is_followed_to_its_end(audit):
    script = "for v in p q r; do for n in 1 2 3; do ping && eval $v=$n; done; done\n"
    result = audit(incident(script + "tool $p $q $r\n" * 2000 + CALL))
    assert outcome(result) == "cycle" and not result.select("coverage")


@pytest.mark.parametrize("script, blind", [
    ("[ -x /etc/app/hook ] && /etc/app/hook", False),
    (". /etc/app/app.conf", False),
    ("/etc/app/hook", True),
    (". /usr/share/other/functions", True),
    ("[ -x /usr/lib/other/tool ] && /usr/lib/other/tool", True),
])
def test_what_a_package_leaves_to_the_host_is_listed_but_does_not_fail(audit, script, blind):
    result = audit({f"{LIB}/a.service": oneshot("/usr/lib/app/run"), "usr/lib/app/run": script})
    gap, = result.select("coverage")
    assert (result.status, gap["blind"]) == (3 * blind, blind)
