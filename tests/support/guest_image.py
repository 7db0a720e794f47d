"""A Debian root file system with its kernel, from packages alone."""
import shutil

from . import debian
from .cache import cached, call
from .processors import X86_64

PACKAGES = ["systemd", "systemd-sysv", "udev", "kmod", "dbus", "dbus-user-session", "libpam-systemd", "sudo",
            "procps", "python3", "python3-dbus", "python3-gi", "socat", "cron", "logrotate", "iproute2",
            "e2fsprogs", "dmsetup", "bindfs"]
SUITE_PACKAGES = {
    "bookworm": ["prometheus", "curl", "openssh-server", "nginx-light", "rsyslog", "redis-server", "fio"],
}
OPTIONS = ["--variant=essential", "--dpkgopt=force-unsafe-io"] + [
    f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "locale", "info")]
# Unpacking the kernel, not installing it, saves building a general initrd: a quarter of the time.
FETCH_KERNEL = r"""cd "$1/tmp" && export APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" &&
apt-get download $(apt-cache depends linux-image-cloud-amd64 | awk '/Depends: linux-image/ {print $2}') &&
dpkg-deb --fsys-tarfile linux-image-*.deb | tar -x --keep-directory-symlink -C "$1" && rm linux-image-*.deb"""
BOOT_MODULES = ["virtio_pci", "virtio_blk", "virtio_console", "ext4"]
# Running the packages' own scripts under emulation takes many minutes. This does what the tests need of them.
CONFIGURE = r"""set -e
cp usr/share/base-passwd/passwd.master etc/passwd
cp usr/share/base-passwd/group.master etc/group
cp usr/share/libc-bin/nsswitch.conf etc/
systemd-sysusers --root="$PWD"
ln -s mawk usr/bin/awk
test -e usr/bin/which || ln -s which.debianutils usr/bin/which
rm -rf var/run var/lock && ln -s /run var/run && ln -s /run/lock var/lock
mkdir -p mnt opt srv usr/local/bin usr/local/sbin etc/systemd/system/multi-user.target.wants
for kind in auth account password session; do
    echo "$kind required pam_permit.so" >etc/pam.d/common-$kind
done
cp etc/pam.d/common-session etc/pam.d/common-session-noninteractive
echo 'session optional pam_systemd.so' >>etc/pam.d/common-session
/usr/bin/python3 -m compileall -q -s "$PWD" -p / "$PWD"/usr/lib/python3.11
rm -rf usr/share/locale usr/share/info"""


def copy_boot_files(root, folder):
    """The kernel, and the modules that reach the disk, numbered in the order they must load."""
    kernel, = root.glob("boot/vmlinuz-*")
    release = kernel.name.removeprefix("vmlinuz-")
    shutil.move(kernel, folder / "vmlinuz")
    call("depmod", "-b", root, release)
    plan = call("modprobe", "-d", root, "-S", release, "--show-depends", "-a", *BOOT_MODULES)
    modules = dict.fromkeys(line.split()[1] for line in plan.splitlines() if line.startswith("insmod"))
    (folder / "modules").mkdir()
    for number, module in enumerate(modules):
        copy = shutil.copy(module, folder / "modules" / f"{number:02}-{module.split('/')[-1]}")
        if copy.suffix == ".xz":
            call("unxz", copy)


def make_disk(root, folder):
    copy_boot_files(root, folder)
    call("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", root, folder / "disk", "4G")
    shutil.rmtree(root)


def installed_image(suite, extra_packages):
    packages = PACKAGES + SUITE_PACKAGES.get(suite, []) + sorted(extra_packages)

    def build(folder):
        debian.bootstrap(suite, folder / "root", packages, *OPTIONS, f"--customize-hook={FETCH_KERNEL}")
        make_disk(folder / "root", folder)

    return cached(f"image-{suite}", (packages, OPTIONS, FETCH_KERNEL, BOOT_MODULES), build)


def unpacked_image(suite, extra_packages, processor):
    """It also has a busybox for the initrd. A kernel among the packages takes the place of the usual one."""
    packages = ["?essential", "mawk", "passwd", "busybox-static", "systemd-coredump", *PACKAGES,
                *sorted(extra_packages)]
    if not any(name.startswith("linux-image") for name in packages):
        packages.append(f"linux-image-cloud-{processor.debian}")

    def build(folder):
        root = folder / "root"
        debian.unpack(processor.debian, suite, root, packages)
        call("sh", "-c", CONFIGURE, cwd=root)
        shutil.copy(root / "bin/busybox", folder)
        make_disk(root, folder)

    return cached(f"image-{suite}{processor.suffix}", (packages, CONFIGURE, BOOT_MODULES), build)


def image(suite, extra_packages=(), processor=X86_64):
    """A folder with disk, vmlinuz and modules/."""
    if processor == X86_64:
        return installed_image(suite, extra_packages)
    return unpacked_image(suite, extra_packages, processor)
