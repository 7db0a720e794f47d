"""/etc/default/hangsnoop, as people write it, read by the real systemd."""
from support.service import Journal, install_tarball, show

WANTED = "[--min-age][1min]"
FORMS = [
    'HANGSNOOP_OPTIONS="--min-age 1min"',
    '\ufeffHANGSNOOP_OPTIONS="--min-age 1min"\n',
    "# Ours\r\n\r\nexport  HANGSNOOP_OPTIONS='--min-age 1min'\r\n",
    '  HANGSNOOP_OPTIONS = "--min-age 1min"  # it\'s slow\n',
    "HANGSNOOP_OPTIONS=--min-age 1min\t\n",
    'HANGSNOOP_OPTIONS=""\nTZ=UTC\nHANGSNOOP_OPTIONS="--min-age \\\r\n  1min"\n',
    'HANGSNOOP_OPTIONS="\n  --min-age\n  1min\n"\n',
    'HANGSNOOP_OPTIONS="--min-age 1min"\nexport HANGSNOOP_OPTIONS\n',
    "HANGSNOOP_OPTIONS=\u201c--min-age\u00a01min\u201d\n",
    b'# caf\xe9\nHANGSNOOP_OPTIONS="--min-age 1min"\n',
]


def test_each_form_gives_the_options(guest):
    guest.write_files({f"/root/forms/{number:02}": form for number, form in enumerate(FORMS)})
    given = guest.run("for form in /root/forms/*; do hangsnoop convert-defaults $form /run/converted; "
                      "systemd-run -qP -p EnvironmentFile=/run/converted printf [%s] '$HANGSNOOP_OPTIONS'; "
                      "echo; done")
    assert (given.stdout.splitlines(), given.stderr) == ([WANTED] * len(FORMS), "")


def test_the_service_logs_a_line_that_has_no_effect(guest):
    install_tarball(guest, "")
    guest.write("/etc/default/hangsnoop", 'HANGSNOOP_OPTIONS="--probes off"\nOPTIONS="--min-age 1min"\n')
    guest.run("systemctl start hangsnoop")
    journal = Journal(guest)
    journal.wait_for_text("/etc/default/hangsnoop:2: hangsnoop does not read OPTIONS")
    assert journal.entries[0]["PRIORITY"] == "3"
    assert guest.read(f"/proc/{show(guest, 'MainPID')}/cmdline").endswith(b"\0--probes\0off\0")
