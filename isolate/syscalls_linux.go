package isolate

import (
	"slices"

	"postern/isolate/spawn"

	"golang.org/x/sys/unix"
)

// ordinaryCalls are allowed with any arguments, unless [syscallRules] narrows them.
var ordinaryCalls = []uintptr{
	// Open descriptors.
	unix.SYS_READ, unix.SYS_WRITE, unix.SYS_READV, unix.SYS_WRITEV, unix.SYS_PREAD64, unix.SYS_PWRITE64,
	unix.SYS_PREADV, unix.SYS_PWRITEV, unix.SYS_PREADV2, unix.SYS_PWRITEV2, unix.SYS_LSEEK, unix.SYS_CLOSE,
	unix.SYS_CLOSE_RANGE, unix.SYS_DUP, unix.SYS_DUP3, unix.SYS_FCNTL, unix.SYS_FLOCK, unix.SYS_FSYNC,
	unix.SYS_FDATASYNC, unix.SYS_SYNC_FILE_RANGE, unix.SYS_FTRUNCATE, unix.SYS_FALLOCATE, unix.SYS_FADVISE64,
	unix.SYS_READAHEAD, unix.SYS_SENDFILE, unix.SYS_SPLICE, unix.SYS_TEE, unix.SYS_COPY_FILE_RANGE, unix.SYS_PIPE2, unix.SYS_SYNC, unix.SYS_SYNCFS,
	// Paths, which the mounts and Landlock decide about.
	unix.SYS_OPENAT, unix.SYS_OPENAT2, unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_STATX, unix.SYS_STATFS,
	unix.SYS_FSTATFS, unix.SYS_FACCESSAT, unix.SYS_FACCESSAT2, unix.SYS_READLINKAT, unix.SYS_GETDENTS64,
	unix.SYS_GETCWD, unix.SYS_CHDIR, unix.SYS_FCHDIR, unix.SYS_MKDIRAT, unix.SYS_MKNODAT, unix.SYS_UNLINKAT,
	unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2, unix.SYS_LINKAT, unix.SYS_SYMLINKAT, unix.SYS_TRUNCATE, unix.SYS_UMASK,
	unix.SYS_GETXATTR, unix.SYS_LGETXATTR, unix.SYS_FGETXATTR, unix.SYS_LISTXATTR, unix.SYS_LLISTXATTR,
	unix.SYS_FLISTXATTR, unix.SYS_INOTIFY_INIT1, unix.SYS_INOTIFY_ADD_WATCH, unix.SYS_INOTIFY_RM_WATCH,
	// The process's own memory. V8 uses protection keys, and the JVM asks about NUMA.
	unix.SYS_BRK, unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MREMAP, unix.SYS_MPROTECT, unix.SYS_MADVISE,
	unix.SYS_MSYNC, unix.SYS_MINCORE, unix.SYS_MLOCK, unix.SYS_MLOCK2, unix.SYS_MUNLOCK, unix.SYS_MLOCKALL,
	unix.SYS_MUNLOCKALL, unix.SYS_MEMBARRIER, unix.SYS_MEMFD_CREATE, unix.SYS_MSEAL, unix.SYS_MAP_SHADOW_STACK,
	unix.SYS_PKEY_ALLOC, unix.SYS_PKEY_FREE, unix.SYS_PKEY_MPROTECT, unix.SYS_GET_MEMPOLICY, unix.SYS_SET_MEMPOLICY,
	unix.SYS_MBIND,
	// Processes and threads.
	unix.SYS_EXECVE, unix.SYS_EXECVEAT, unix.SYS_EXIT, unix.SYS_EXIT_GROUP, unix.SYS_WAIT4, unix.SYS_WAITID,
	unix.SYS_SET_TID_ADDRESS, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ, unix.SYS_FUTEX, unix.SYS_FUTEX_WAITV,
	unix.SYS_PRCTL, unix.SYS_GETPID, unix.SYS_GETPPID, unix.SYS_GETTID, unix.SYS_GETPGID, unix.SYS_SETPGID,
	unix.SYS_GETSID, unix.SYS_SETSID, unix.SYS_PIDFD_OPEN, unix.SYS_GETRUSAGE, unix.SYS_GETRLIMIT,
	unix.SYS_SETRLIMIT, unix.SYS_PRLIMIT64, unix.SYS_GETPRIORITY, unix.SYS_SETPRIORITY, unix.SYS_IOPRIO_GET,
	unix.SYS_GETCPU, unix.SYS_SCHED_YIELD, unix.SYS_SCHED_GETAFFINITY, unix.SYS_SCHED_SETAFFINITY,
	unix.SYS_SCHED_GETPARAM, unix.SYS_SCHED_SETPARAM, unix.SYS_SCHED_GETSCHEDULER, unix.SYS_SCHED_SETSCHEDULER,
	unix.SYS_SCHED_GETATTR, unix.SYS_SCHED_SETATTR, unix.SYS_SCHED_GET_PRIORITY_MAX,
	unix.SYS_SCHED_GET_PRIORITY_MIN, unix.SYS_SCHED_RR_GET_INTERVAL,
	// Identity. With no capability, the setters can change nothing; posix_spawn calls them.
	unix.SYS_GETUID, unix.SYS_GETEUID, unix.SYS_GETGID, unix.SYS_GETEGID, unix.SYS_GETRESUID, unix.SYS_GETRESGID,
	unix.SYS_GETGROUPS, unix.SYS_CAPGET, unix.SYS_CAPSET, unix.SYS_SETUID, unix.SYS_SETGID, unix.SYS_SETREUID,
	unix.SYS_SETREGID, unix.SYS_SETRESUID, unix.SYS_SETRESGID, unix.SYS_SETFSUID, unix.SYS_SETFSGID,
	unix.SYS_SETGROUPS,
	// Signals, which the PID namespace and Landlock keep inside.
	unix.SYS_RT_SIGACTION, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGRETURN, unix.SYS_RT_SIGPENDING,
	unix.SYS_RT_SIGSUSPEND, unix.SYS_RT_SIGTIMEDWAIT, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO,
	unix.SYS_SIGALTSTACK, unix.SYS_SIGNALFD4, unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL,
	unix.SYS_PIDFD_SEND_SIGNAL, unix.SYS_RESTART_SYSCALL,
	// Waiting, and the time.
	unix.SYS_PPOLL, unix.SYS_PSELECT6, unix.SYS_EPOLL_CREATE1, unix.SYS_EPOLL_CTL, unix.SYS_EPOLL_PWAIT,
	unix.SYS_EPOLL_PWAIT2, unix.SYS_EVENTFD2, unix.SYS_NANOSLEEP, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_CLOCK_GETTIME,
	unix.SYS_CLOCK_GETRES, unix.SYS_GETTIMEOFDAY, unix.SYS_TIMES, unix.SYS_GETITIMER, unix.SYS_SETITIMER,
	unix.SYS_TIMER_CREATE, unix.SYS_TIMER_SETTIME, unix.SYS_TIMER_GETTIME, unix.SYS_TIMER_GETOVERRUN,
	unix.SYS_TIMER_DELETE, unix.SYS_TIMERFD_CREATE, unix.SYS_TIMERFD_SETTIME, unix.SYS_TIMERFD_GETTIME,
	// Sockets, once the rule for socket(2) has allowed one.
	unix.SYS_BIND, unix.SYS_LISTEN, unix.SYS_ACCEPT, unix.SYS_ACCEPT4, unix.SYS_CONNECT, unix.SYS_SHUTDOWN,
	unix.SYS_GETSOCKNAME, unix.SYS_GETPEERNAME, unix.SYS_GETSOCKOPT, unix.SYS_SETSOCKOPT, unix.SYS_SENDTO,
	unix.SYS_RECVFROM, unix.SYS_SENDMSG, unix.SYS_RECVMSG, unix.SYS_SENDMMSG, unix.SYS_RECVMMSG,
	// Facts about the machine.
	unix.SYS_UNAME, unix.SYS_SYSINFO, unix.SYS_GETRANDOM,
	// A program may confine itself further.
	unix.SYS_SECCOMP, unix.SYS_LANDLOCK_CREATE_RULESET, unix.SYS_LANDLOCK_ADD_RULE, unix.SYS_LANDLOCK_RESTRICT_SELF,
}

// metadataCalls change a file's mode, owner or times. A read-only mount stops
// them, and Landlock does not.
var metadataCalls = []uintptr{
	unix.SYS_FCHMOD, unix.SYS_FCHMODAT, unix.SYS_FCHMODAT2, unix.SYS_FCHOWN, unix.SYS_FCHOWNAT, unix.SYS_UTIMENSAT,
}

var attributeCalls = []uintptr{
	unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR,
	unix.SYS_FREMOVEXATTR,
}

// ipcCalls are safe only in an IPC namespace.
var ipcCalls = []uintptr{
	unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMDT, unix.SYS_SHMCTL, unix.SYS_SEMGET, unix.SYS_SEMOP,
	unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
}

// forbiddenCalls would be refused anyway, as unknown. They answer EPERM so
// that the error tells the truth.
var forbiddenCalls = []uintptr{
	unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER, unix.SYS_PTRACE,
	unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD, unix.SYS_KEYCTL, unix.SYS_ADD_KEY,
	unix.SYS_REQUEST_KEY, unix.SYS_PERF_EVENT_OPEN, unix.SYS_BPF, unix.SYS_USERFAULTFD, unix.SYS_UNSHARE,
	unix.SYS_SETNS, unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_CHROOT,
	unix.SYS_OPEN_BY_HANDLE_AT,
}

// syscallRules returns the filter's rules for a plan. What the init cannot
// mediate, it not being allowed to take sockets or at all, is refused instead.
func syscallRules(p *plan, mediated, takesSockets bool) *rules {
	var r rules
	refuse := deny(unix.EPERM)
	r.set(allow(), slices.Concat(ordinaryCalls, legacyCalls)...)
	r.set(refuse, forbiddenCalls...)
	// A filter cannot read clone3's flags. It stays unknown, and libc uses clone.
	r.set(ifArg(0, spawn.Namespaces|unix.CLONE_NEWCGROUP, []uint32{0}, allow(), refuse), unix.SYS_CLONE)
	r.set(ifArg(1, wholeArg, forbiddenIoctls, refuse, allow()), unix.SYS_IOCTL)
	// A listener of the command's own could answer in place of a dead init.
	r.set(ifArg(1, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, []uint32{0}, allow(), refuse), unix.SYS_SECCOMP)
	r.setSockets(p, takesSockets)
	if p.tier == Full {
		r.set(allow(), slices.Concat(metadataCalls, legacyMetadataCalls, legacyTimeCalls, attributeCalls, ipcCalls)...)
		return &r
	}
	r.set(refuse, slices.Concat(metadataCalls, legacyMetadataCalls, legacyTimeCalls, ipcCalls)...)
	if mediated {
		r.set(askInit(), slices.Concat(metadataCalls, legacyMetadataCalls)...)
	}
	r.set(deny(unix.ENOTSUP), attributeCalls...)
	r.set(ifArg(0, wholeArg, []uint32{0}, allow(), refuse), unix.SYS_PRLIMIT64) // of this process only
	if p.abi < abiTruncate {
		// Landlock sees only opening for writing, but these empty a file too.
		truncating := []uint32{unix.O_TRUNC | unix.O_RDONLY, unix.O_TRUNC | unix.O_ACCMODE}
		r.set(ifArg(2, unix.O_TRUNC|unix.O_ACCMODE, truncating, refuse, allow()), unix.SYS_OPENAT)
		r.set(ifArg(1, unix.O_TRUNC|unix.O_ACCMODE, truncating, refuse, allow()), legacyOpen...)
		r.set(refuse, unix.SYS_TRUNCATE)
		r.set(nil, unix.SYS_OPENAT2)
	}
	return &r
}

var forbiddenIoctls = []uint32{
	unix.TIOCSTI, unix.TIOCLINUX, // type into a terminal
	unix.TIOCSETD, unix.TIOCCONS, // load a line discipline, take over the console
	unix.FS_IOC_SETFLAGS, fsSetAttributes, unix.FS_IOC_ENABLE_VERITY, // change a file that is open for reading
}

const fsSetAttributes = 0x401c5820 // FS_IOC_FSSETXATTR

// setSockets allows the kinds of socket that cannot reach the host.
func (r *rules) setSockets(p *plan, takesSockets bool) {
	const typeMask = 0xf
	refuse := deny(unix.EACCES)
	local, pair := allow(), allow()
	if p.abi < abiUnixSocket {
		// A stream has to connect, but a datagram socket can send to any path.
		pair = ifArg(1, typeMask, []uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}, allow(), refuse)
		switch local = pair; {
		case p.tier == Full && !takesSockets, p.openNetwork:
			local = refuse // connect has to stay open for TCP
		case takesSockets:
			r.set(askInit(), unix.SYS_CONNECT)
		default:
			r.set(refuse, unix.SYS_CONNECT)
		}
	}
	other := refuse
	if p.tier == Full || p.openNetwork {
		// Name resolution asks netlink for the interfaces.
		routes := ifArg(2, wholeArg, []uint32{unix.NETLINK_ROUTE}, allow(), refuse)
		internet := ifArg(2, wholeArg, []uint32{0, unix.IPPROTO_TCP, unix.IPPROTO_UDP}, allow(), deny(unix.EPROTONOSUPPORT))
		other = ifArg(0, wholeArg, []uint32{unix.AF_NETLINK}, routes, deny(unix.EAFNOSUPPORT))
		other = ifArg(0, wholeArg, []uint32{unix.AF_INET, unix.AF_INET6}, internet, other)
	}
	r.set(ifArg(0, wholeArg, []uint32{unix.AF_UNIX}, local, other), unix.SYS_SOCKET)
	r.set(ifArg(0, wholeArg, []uint32{unix.AF_UNIX}, pair, refuse), unix.SYS_SOCKETPAIR)
}
