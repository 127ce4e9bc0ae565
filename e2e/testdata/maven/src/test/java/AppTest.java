import static org.junit.Assert.assertTrue;

import java.net.*;
import java.nio.file.*;
import org.junit.Test;

public class AppTest {
  @Test
  public void localhost() throws Exception {
    try (var server = new ServerSocket(0, 1, InetAddress.getByName("localhost"))) {
      new Socket("localhost", server.getLocalPort()).close();
    }
  }

  @Test
  public void sharedMemory() throws Exception {
    Files.delete(Files.createTempFile(Path.of("/dev/shm"), "app", ""));
  }

  @Test
  public void pty() throws Exception {
    var out = new ProcessBuilder("script", "-qec", "tty", "/dev/null").start().getInputStream();
    assertTrue(new String(out.readAllBytes()).startsWith("/dev/pts/"));
  }
}
