"""Confinement of a worker: Landlock decides which files it reaches, seccomp which system calls it makes."""

import ctypes
import errno
import os
import resource
import site
import struct
import sys
import sysconfig
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from py_landlock import AccessFs, LandlockError, landlock_sys, prctl
from py_landlock.abi import get_supported_fs, get_supported_scope

from blender_server import linux
from blender_server.errors import SetupError
from blender_server.limits import GIB, Limits

_OPT_OUT = "For code that you trust, pass sandbox=False."

# Blender's add-ons import these. Nothing else in site-packages is readable: the tasks lie there too.
_PACKAGES = ("bpy", "numpy", "numpy.libs", "PIL", "pillow.libs", "yaml", "zstandard")
_SYSTEM = (
    "/dev/random", "/dev/urandom", "/dev/zero", "/etc/fonts", "/etc/ld.so.cache", "/etc/localtime", "/lib",
    "/lib64", "/proc/cpuinfo", "/proc/meminfo", "/sys/devices/system/cpu", "/usr/lib", "/usr/lib64",
    "/usr/share/fonts",
)  # fmt: skip
_GPU_SYSTEM = ("/proc/devices", "/proc/driver/nvidia", "/proc/sys/vm", "/sys/bus/pci", "/sys/devices",
               "/sys/module", "/usr/local/cuda", "/usr/local/nvidia", "/usr/share/nvidia")  # fmt: skip

_READ = AccessFs.READ_FILE | AccessFs.READ_DIR
_WRITE = _READ | AccessFs.WRITE_FILE | AccessFs.TRUNCATE | AccessFs.REFER
_WRITE |= AccessFs.MAKE_REG | AccessFs.MAKE_DIR | AccessFs.REMOVE_FILE | AccessFs.REMOVE_DIR
_ON_FILES = AccessFs.READ_FILE | AccessFs.WRITE_FILE | AccessFs.TRUNCATE | AccessFs.IOCTL_DEV

_HARMLESS = """
    access arch_prctl brk chdir clock_getres clock_gettime clock_nanosleep close close_range copy_file_range
    dup dup2 dup3 epoll_create epoll_create1 epoll_ctl epoll_pwait epoll_wait eventfd eventfd2 exit exit_group
    faccessat faccessat2 fadvise64 fchdir fdatasync fstat fstatfs fsync ftruncate futex get_mempolicy getcpu
    getcwd getdents getdents64 getegid geteuid getgid getpeername getpid getppid getrandom getrlimit getrusage
    getsockname getsockopt gettid gettimeofday getuid lseek lstat madvise membarrier mincore mkdir mkdirat
    mmap mprotect mremap msync munmap nanosleep newfstatat pause pipe pipe2 poll ppoll pread64 preadv pselect6
    pwrite64 pwritev read readlink readlinkat readv recvfrom recvmsg rename renameat renameat2 restart_syscall
    rmdir rseq rt_sigaction rt_sigprocmask rt_sigreturn sched_get_priority_max sched_get_priority_min
    sched_getaffinity sched_getparam sched_getscheduler sched_yield select sendfile sendto set_robust_list
    set_tid_address shutdown sigaltstack stat statfs statx sysinfo time times uname unlink unlinkat write
    writev
"""
# Landlock does not cover these. They do nothing and report success, so that `shutil.copy` still works.
# ZeroMQ's threads, which may start late, abort if they cannot set their scheduler.
_IGNORED = "chmod fchmod fchmodat listxattr llistxattr flistxattr sched_setscheduler"
_FCNTL = (0, 1, 2, 3, 4, 1030)  # Duplicating and flags; no locks, leases or signal owners.
_IOCTL = (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)  # Terminal queries, non-blocking, close-on-exec.
_CLONE_THREAD = 0x10000
_PR_SET_NAME = 15
_OWN_PID = 0x7EADBEEF  # Stands for the worker's pid in the filter, which is compiled once.


class Sandbox:
    """Rules that the zygote prepares once and each worker applies to itself.

    Raises:
        SetupError: If this machine cannot confine a process.
    """

    def __init__(self) -> None:
        try:
            abi = landlock_sys.get_abi_version()
        except (LandlockError, OSError) as error:
            raise SetupError(
                f"This kernel cannot confine Blender: Landlock is unavailable ({error}). Use Linux 5.13 or "
                "later with `landlock` in its `lsm=` list, and in a container a seccomp profile that allows "
                f"the landlock calls (Docker 23 and later do). {_OPT_OUT}"
            ) from error
        try:
            import pyseccomp
        except (RuntimeError, OSError) as error:
            raise SetupError(
                f"Blender cannot be confined: {error}. Run `apt-get install libseccomp2`. {_OPT_OUT}"
            ) from error
        self._seccomp = pyseccomp.resolve_syscall(pyseccomp.Arch.NATIVE, "seccomp")
        self._filters = {gpu: _compile_filter(gpu) for gpu in (False, True)}
        self._known = get_supported_fs(abi)
        self._handled = landlock_sys.RulesetAttr(
            handled_access_fs=self._known, scoped=get_supported_scope(abi)
        )
        # Some hundreds of rules, whose paths are opened here so that no fork has to.
        self._common = [
            self._rule(path, _READ if whole else AccessFs.READ_DIR) for path, whole in _needed_by_blender()
        ]

    def _rule(self, path: str | Path, rights: AccessFs) -> landlock_sys.PathBeneathAttr:
        descriptor = os.open(path, os.O_PATH)
        rights &= self._known if os.path.isdir(descriptor) else self._known & _ON_FILES
        return landlock_sys.PathBeneathAttr(rights, descriptor)

    def confine_files(self, writable: Sequence[Path], readable: Sequence[Path], gpu: bool) -> None:
        """Limits the files in reach. It binds only later threads, so call it before any has started."""
        rules = [self._rule(path, _READ) for path in readable]
        rules += [self._rule(path, _WRITE) for path in (*writable, Path("/dev/null"))]
        if gpu:
            rules += [
                self._rule(path, _ON_FILES) for path in Path("/dev").glob("nvidia*") if not path.is_dir()
            ]
            rules += [self._rule(path, _READ) for path in _GPU_SYSTEM if os.path.exists(path)]
            rules.append(self._rule("/proc/self", _READ | AccessFs.WRITE_FILE))
        prctl.set_no_new_privs()
        ruleset = landlock_sys.create_ruleset(self._handled)
        for rule in (*self._common, *rules):
            landlock_sys.add_rule(ruleset, rule)
            os.close(rule.parent_fd)
        landlock_sys.restrict_self(ruleset, None)
        os.close(ruleset)
        # Root keeps no privilege: version 3 of the header, and three empty sets.
        linux.call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))

    def confine_calls(self, gpu: bool) -> None:
        """Limits the system calls of all threads. No new socket can be made afterwards."""
        code = self._filters[gpu].replace(struct.pack("I", _OWN_PID), struct.pack("I", os.getpid()))
        buffer = ctypes.create_string_buffer(code, len(code))
        program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
        set_filter, all_threads = 1, 1
        if linux.call("syscall", self._seccomp, set_filter, all_threads, program):
            raise OSError("a thread refused the seccomp filter")


def set_resource_limits(limits: Limits) -> None:
    """Sets the kernel's backstops, for what grows faster than the client's watchdog looks."""
    # Address space is reserved well beyond what is used, mostly for the stacks and heaps of threads.
    reserved = 2 * limits.memory + GIB + (os.cpu_count() or 1) * GIB // 16
    for name, value in (
        (resource.RLIMIT_DATA, reserved),
        (resource.RLIMIT_FSIZE, limits.disk + 1),
        (resource.RLIMIT_NOFILE, 1024),
        (resource.RLIMIT_CORE, 0),
    ):
        hard = resource.getrlimit(name)[1]
        value = value if hard == resource.RLIM_INFINITY else min(value, hard)
        resource.setrlimit(name, (value, value))


def _needed_by_blender() -> list[tuple[str, bool]]:
    """Paths to grant, each with whether its files may be read, or only its names."""
    sites = {Path(path).resolve() for path in (*site.getsitepackages(), site.getusersitepackages())}
    roots = [Path(path) for path in _SYSTEM]
    roots += [Path(sysconfig.get_path("stdlib")), *Path(sys.base_prefix, "lib").glob("lib*.so*")]
    granted = dict(_around({root.resolve() for root in roots if root.exists()}, sites))
    for folder in {Path(path).resolve() for path in sys.path}:
        granted |= {(folder / name).resolve(): True for name in _PACKAGES if (folder / name).is_dir()}
    return [(str(path), whole) for path, whole in granted.items()]


def _around(paths: Iterable[Path], holes: set[Path]) -> Iterator[tuple[Path, bool]]:
    """Covers the paths but for the holes, since Landlock has no rule that takes a right away."""
    for path in paths:
        if path in holes:
            continue
        if any(path in hole.parents and hole.exists() for hole in holes):
            yield path, False
            yield from _around((child for child in path.iterdir() if not child.is_symlink()), holes)
        else:
            yield path, True


def _compile_filter(gpu: bool) -> bytes:
    import pyseccomp as sc

    rules = sc.SyscallFilter(sc.ERRNO(errno.EPERM))

    def add(name: str, *conditions: object, action: int = sc.ALLOW) -> None:
        if sc.resolve_syscall(sc.Arch.NATIVE, name) >= 0:
            rules.add_rule(action, name, *conditions)

    for name in _HARMLESS.split():
        add(name)
    for name in _IGNORED.split():
        add(name, action=sc.ERRNO(0))
    # Likewise setting a file's times, but not to "now": `Path.touch` would take the file to exist.
    add("utimensat", sc.Arg(2, sc.NE, 0), action=sc.ERRNO(0))
    # Before its third version Landlock lets a file that is opened for reading be truncated.
    for name, flags in (("open", 1), ("openat", 2)):
        for mask, value in ((os.O_TRUNC, 0), (os.O_ACCMODE, os.O_WRONLY), (os.O_ACCMODE, os.O_RDWR)):
            add(name, sc.Arg(flags, sc.MASKED_EQ, mask, value))
    # Threads, but no processes. A filter cannot read clone3's flags, so the C library is sent back to clone.
    add("clone", sc.Arg(0, sc.MASKED_EQ, _CLONE_THREAD, _CLONE_THREAD))
    add("clone3", action=sc.ERRNO(errno.ENOSYS))
    for name in ("kill", "tgkill"):
        add(name, sc.Arg(0, sc.EQ, _OWN_PID))
    add("prlimit64", sc.Arg(0, sc.EQ, 0), sc.Arg(2, sc.EQ, 0))
    add("prctl", sc.Arg(0, sc.EQ, _PR_SET_NAME))
    for command in _FCNTL:
        add("fcntl", sc.Arg(1, sc.EQ, command))
    if gpu:
        add("ioctl")
    else:
        for command in _IOCTL:
            add("ioctl", sc.Arg(1, sc.EQ, command))
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()
