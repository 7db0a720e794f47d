"""Trees of unit files and scripts for `audit`."""
import textwrap

ETC = "etc/systemd/system"
LIB = "usr/lib/systemd/system"
SCRIPT = "usr/local/bin/sync.sh"
AT_BOOT = "WantedBy=multi-user.target"
WHOLE_SYSTEM = {f"{LIB}/sysinit.target": "[Unit]\n", f"{LIB}/multi-user.target": "[Unit]\n",
                f"{LIB}/default.target": "-> multi-user.target"}


def service(unit="", body="ExecStart=/bin/sleep infinity", install=""):
    return f"[Unit]\n{unit}\n[Service]\n{body}\n[Install]\n{install}\n"


def oneshot(command, unit="", more="", install=""):
    return service(unit, f"Type=oneshot\nExecStart={command}\n{more}", install)


def incident(script="systemctl try-restart b", **changes):
    """a runs the script, and b is after a."""
    return {f"{ETC}/a.service": oneshot(f"/{SCRIPT}", **changes),
            f"{ETC}/b.service": service("After=a.service"),
            SCRIPT: f"#!/bin/bash\n{textwrap.dedent(script)}\n"}


def build(root, files):
    """A name without a slash is a unit, and a text of "-> TARGET" is a link."""
    for name, text in files.items():
        in_unit_folder = "/" not in name or name.split("/")[0].endswith((".d", ".wants", ".requires"))
        path = root / ETC / name if in_unit_folder else root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if isinstance(text, str) and text.startswith("-> "):
            path.symlink_to(text[3:])
        else:
            path.write_bytes(text.encode() if isinstance(text, str) else text)
    return root


def auditor(hangsnoop, root):
    return lambda files, *arguments: hangsnoop("audit", "--json", "--root", build(root, files), *arguments)


def outcome(result):
    """"cycle", "dropped", "abandoned", "gap" or "clean", checked against the exit status."""
    kinds = {finding["kind"] for finding in result.findings}
    name = "cycle" if "job-cycle" in kinds else "dropped" if "job-dropped" in kinds else \
        "abandoned" if kinds else "gap" if result.select("coverage") else "clean"
    assert result.status == {"gap": 3, "clean": 0}.get(name, 1), result
    return name


def script_cases(**scripts_by_outcome):
    return [(script, wanted) for wanted, scripts in scripts_by_outcome.items() for script in scripts]


def places(finding):
    return [f"{link['file'].rsplit('/', 1)[-1]}:{link['line']}" for link in finding["chain"]
            if link.get("line")]
