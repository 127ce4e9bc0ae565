#[test]
fn localhost() {
    let listener = std::net::TcpListener::bind("localhost:0").unwrap();
    std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
}

#[test]
fn shared_memory() {
    let path = format!("/dev/shm/app-{}", std::process::id());
    std::fs::write(&path, "x").unwrap();
    std::fs::remove_file(&path).unwrap();
}

#[test]
fn pty() {
    let (mut ours, mut theirs) = (0, 0);
    assert_eq!(unsafe { libc::openpty(&mut ours, &mut theirs, std::ptr::null_mut(), std::ptr::null(), std::ptr::null()) }, 0);
}
