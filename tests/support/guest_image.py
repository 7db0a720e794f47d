"""A Debian root file system with its kernel, from packages alone."""
import shutil

from . import debian
from .cache import cached, call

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


def copy_boot_files(root, folder):
    """The kernel, and the modules that reach the disk, numbered in the order they must load."""
    kernel, = root.glob("boot/vmlinuz-*")
    release = kernel.name.removeprefix("vmlinuz-")
    shutil.move(kernel, folder / "vmlinuz")
    call("chroot", root, "depmod", release)
    plan = call("chroot", root, "modprobe", "-S", release, "--show-depends", "-a", *BOOT_MODULES)
    modules = dict.fromkeys(line.split()[1] for line in plan.splitlines() if line.startswith("insmod"))
    (folder / "modules").mkdir()
    for number, module in enumerate(modules):
        copy = shutil.copy(f"{root}{module}", folder / "modules" / f"{number:02}-{module.split('/')[-1]}")
        if copy.suffix == ".xz":
            call("unxz", copy)


def image(suite, extra_packages=()):
    """A folder with disk, vmlinuz and modules/."""
    packages = PACKAGES + SUITE_PACKAGES.get(suite, []) + sorted(extra_packages)

    def build(folder):
        root = folder / "root"
        debian.bootstrap(suite, root, packages, *OPTIONS, f"--customize-hook={FETCH_KERNEL}")
        copy_boot_files(root, folder)
        call("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", root, folder / "disk", "4G")
        shutil.rmtree(root)

    return cached(f"image-{suite}", (packages, OPTIONS, FETCH_KERNEL, BOOT_MODULES), build)
