package sandbox

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// forbidden calls fail with EPERM.
var forbidden = []uint32{
	// Mounting, and other namespaces.
	unix.SYS_MOUNT, unix.SYS_UMOUNT2, unix.SYS_PIVOT_ROOT, unix.SYS_CHROOT, unix.SYS_OPEN_TREE,
	unix.SYS_OPEN_TREE_ATTR, unix.SYS_MOVE_MOUNT, unix.SYS_FSOPEN, unix.SYS_FSCONFIG, unix.SYS_FSMOUNT,
	unix.SYS_FSPICK, unix.SYS_MOUNT_SETATTR, unix.SYS_SETNS, unix.SYS_OPEN_BY_HANDLE_AT,
	// Reaching into other processes.
	unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD,
	// Reaching into the kernel.
	unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD, unix.SYS_SYSLOG,
	unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY,
	unix.SYS_INIT_MODULE, unix.SYS_FINIT_MODULE, unix.SYS_DELETE_MODULE, unix.SYS_KEXEC_LOAD, unix.SYS_KEXEC_FILE_LOAD,
}

// absent calls fail with ENOSYS, so that libraries fall back to older ones.
// A filter cannot read the flags of clone3, which are behind a pointer.
var absent = []uint32{unix.SYS_CLONE3, unix.SYS_IO_URING_SETUP, unix.SYS_IO_URING_ENTER, unix.SYS_IO_URING_REGISTER}

const newNamespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

// argumentRule forbids a call when the low 32 bits of one argument pass a test.
// The kernel ignores the high bits of each of these.
type argumentRule struct {
	call, argument uint32
	test           bpf.JumpTest
	value          uint32
}

var forbiddenArguments = []argumentRule{
	{unix.SYS_CLONE, 0, bpf.JumpBitsSet, newNamespaces},
	{unix.SYS_UNSHARE, 0, bpf.JumpBitsSet, newNamespaces | unix.CLONE_NEWTIME},
	{unix.SYS_SOCKET, 0, bpf.JumpEqual, unix.AF_VSOCK},
	{unix.SYS_IOCTL, 1, bpf.JumpEqual, unix.TIOCSTI},
	{unix.SYS_IOCTL, 1, bpf.JumpEqual, unix.TIOCLINUX},
}

func seccompProgram(arch uint32) []bpf.Instruction {
	const numberAt, archAt, argumentsAt, x32 = 0, 4, 16, 0x40000000 // struct seccomp_data
	load := func(offset uint32) bpf.Instruction { return bpf.LoadAbsolute{Off: offset, Size: 4} }
	fail := func(errno unix.Errno) bpf.Instruction {
		return bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(errno)}
	}
	when := func(test bpf.JumpTest, value uint32, orSkip uint8) bpf.Instruction {
		return bpf.JumpIf{Cond: test, Val: value, SkipFalse: orSkip}
	}
	// A foreign ABI numbers its calls differently, and would walk past the rest.
	program := []bpf.Instruction{
		load(archAt), when(bpf.JumpNotEqual, arch, 1), bpf.RetConstant{Val: unix.SECCOMP_RET_KILL_PROCESS},
		load(numberAt), when(bpf.JumpGreaterOrEqual, x32, 1), fail(unix.ENOSYS),
	}
	for _, call := range forbidden {
		program = append(program, when(bpf.JumpEqual, call, 1), fail(unix.EPERM))
	}
	for _, call := range absent {
		program = append(program, when(bpf.JumpEqual, call, 1), fail(unix.ENOSYS))
	}
	for _, r := range forbiddenArguments {
		program = append(program, load(numberAt), when(bpf.JumpEqual, r.call, 3),
			load(argumentsAt+8*r.argument), when(r.test, r.value, 1), fail(unix.EPERM))
	}
	return append(program, bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW})
}

func filterSyscalls() error {
	arch, ok := map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}[runtime.GOARCH]
	if !ok {
		return fmt.Errorf("there is no filter for %s", runtime.GOARCH)
	}
	raw, err := bpf.Assemble(seccompProgram(arch))
	if err != nil {
		return err
	}
	filter := make([]unix.SockFilter, len(raw))
	for i, r := range raw {
		filter[i] = unix.SockFilter{Code: r.Op, Jt: r.Jt, Jf: r.Jf, K: r.K}
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// SPEC_ALLOW keeps kernels before 5.16 from slowing every filtered program down.
	const flags = unix.SECCOMP_FILTER_FLAG_TSYNC | unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH | unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program))); errno != 0 {
		return errno
	}
	return nil
}
