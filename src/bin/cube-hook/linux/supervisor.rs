//! Hears of each `connect` and `listen` of a confined call, so that a port can be asked about or forwarded.
//!
//! This is no wall. A call that gets past it finds only the session's own loopback.

use std::collections::HashSet;
use std::io::{self, IoSliceMut};
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::sync::{Arc, mpsc};
use std::{env, fs, mem, thread};

use nix::errno::Errno;
use nix::sys::socket::{SockaddrLike, SockaddrStorage};
use nix::sys::uio::{RemoteIoVec, process_vm_readv};
use nix::unistd::Pid;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::forward::Forwarder;
use super::outgoing;

/// If the kernel will not let the calls be followed, they run as they would with nobody to hear them.
pub fn start(proxy: SocketAddr, forwarder: Forwarder) {
    // The thread starts before the filter does, and so is free of it.
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        if let Ok(notices) = receiver.recv() {
            supervise(&Arc::new(notices), proxy, &forwarder);
        }
    });
    if let Ok(notices) = install_filter() {
        _ = sender.send(notices);
    }
}

fn install_filter() -> io::Result<OwnedFd> {
    let calls = [libc::SYS_connect, libc::SYS_listen].map(|call| (call, Vec::new()));
    let architecture = env::consts::ARCH.try_into().map_err(io::Error::other)?;
    // `seccompiler` has no action that notifies, so another stands in for it.
    let filter = SeccompFilter::new(calls.into(), SeccompAction::Allow, SeccompAction::Trace(0), architecture);
    let mut program: BpfProgram = filter.and_then(TryInto::try_into).map_err(io::Error::other)?;
    for instruction in program.iter_mut().filter(|instruction| instruction.k == libc::SECCOMP_RET_TRACE) {
        instruction.k = libc::SECCOMP_RET_USER_NOTIF;
    }
    let program = libc::sock_fprog { len: program.len() as u16, filter: program.as_mut_ptr().cast() };
    let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
    // SAFETY: the program outlives the call, which returns a new descriptor.
    unsafe { new_descriptor(libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &program)) }
}

/// # Safety
/// `result` must be what a call that makes a descriptor has just returned.
unsafe fn new_descriptor(result: libc::c_long) -> io::Result<OwnedFd> {
    // SAFETY: the caller has promised this.
    Ok(unsafe { OwnedFd::from_raw_fd(Errno::result(result)? as RawFd) })
}

fn supervise(notices: &Arc<OwnedFd>, proxy: SocketAddr, forwarder: &Forwarder) {
    // A test suite may connect to its own servers thousands of times, and these need no closer look.
    let mut own_ports = HashSet::from([proxy.port()]);
    loop {
        let call = match HeldCall::receive(notices) {
            Ok(call) => call,
            Err(Errno::EINTR | Errno::ENOENT) => continue,
            Err(_) => return,
        };
        if i64::from(call.notice.data.nr) == libc::SYS_listen {
            if let Ok(address) = call.socket().and_then(|socket| TcpListener::from(socket).local_addr()) {
                own_ports.insert(address.port());
                forwarder.forward(address.port());
            }
        } else if let Some(address) = call.address()
            && !(outgoing::is_loopback(address) && own_ports.contains(&address.port()))
        {
            _ = thread::Builder::new().spawn(move || outgoing::connect(call, address, proxy));
        }
    }
}

/// A system call that waits for the supervisor. When this is dropped, it goes ahead.
pub struct HeldCall {
    notices: Arc<OwnedFd>,
    notice: libc::seccomp_notif,
    /// What it is to return, in place of going ahead.
    result: Option<Result<(), Errno>>,
}

impl HeldCall {
    fn receive(notices: &Arc<OwnedFd>) -> Result<Self, Errno> {
        // SAFETY: all zeros are a valid notice, which the kernel fills in.
        let notice = unsafe {
            let mut notice: libc::seccomp_notif = mem::zeroed();
            Errno::result(libc::ioctl(notices.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_RECV, &mut notice))?;
            notice
        };
        Ok(Self { notices: notices.clone(), notice, result: None })
    }

    /// The IP address that a `connect` is for.
    fn address(&self) -> Option<SocketAddr> {
        let [_, base, length, ..] = self.notice.data.args;
        // SAFETY: all zeros are a valid address, of no family.
        let mut stored: libc::sockaddr_storage = unsafe { mem::zeroed() };
        let length = (length as usize).min(mem::size_of_val(&stored));
        // SAFETY: the slice lies within the address, for which any bytes will do.
        let bytes = unsafe { std::slice::from_raw_parts_mut((&raw mut stored).cast(), length) };
        let remote = RemoteIoVec { base: base as usize, len: length };
        process_vm_readv(Pid::from_raw(self.notice.pid as i32), &mut [IoSliceMut::new(bytes)], &[remote]).ok()?;
        // SAFETY: the address is whole, and at least this long.
        let address = unsafe { SockaddrStorage::from_raw((&raw const stored).cast(), Some(length as u32)) }?;
        let short = address.as_sockaddr_in().map(|address| SocketAddr::from(*address));
        short.or_else(|| address.as_sockaddr_in6().map(|address| SocketAddr::from(*address)))
    }

    /// A copy of the socket that the call is about.
    pub fn socket(&self) -> io::Result<OwnedFd> {
        // The notice names a thread, and only a process has a descriptor.
        let status = fs::read_to_string(format!("/proc/{}/status", self.notice.pid))?;
        let process = status.lines().find_map(|line| line.strip_prefix("Tgid:")?.trim().parse::<i32>().ok());
        let process = process.ok_or(io::ErrorKind::NotFound)?;
        // SAFETY: both calls take only numbers, and return a new descriptor.
        unsafe {
            let process = new_descriptor(libc::syscall(libc::SYS_pidfd_open, process, 0))?;
            new_descriptor(libc::syscall(libc::SYS_pidfd_getfd, process.as_raw_fd(), self.notice.data.args[0], 0))
        }
    }

    /// False once a signal has interrupted it, or its process has ended.
    pub fn still_waits(&self) -> bool {
        // SAFETY: the kernel only reads the id.
        unsafe { libc::ioctl(self.notices.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_ID_VALID, &self.notice.id) == 0 }
    }

    pub fn finish(mut self, result: Result<(), Errno>) {
        self.result = Some(result);
    }
}

impl Drop for HeldCall {
    fn drop(&mut self) {
        let (error, flags) = match self.result {
            None => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Some(Ok(())) => (0, 0),
            Some(Err(error)) => (-(error as i32), 0),
        };
        let response = libc::seccomp_notif_resp { id: self.notice.id, val: 0, error, flags };
        // SAFETY: the kernel only reads the response. It fails if the call no longer waits.
        unsafe { libc::ioctl(self.notices.as_raw_fd(), libc::SECCOMP_IOCTL_NOTIF_SEND, &response) };
    }
}
