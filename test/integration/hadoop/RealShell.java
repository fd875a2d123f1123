import java.io.*;
import java.util.Arrays;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;

/** Runs each line of stdin as the words of a `hadoop fs` command, and prints a transcript. */
public class RealShell {
  /** Lists in order, as HDFS does. */
  public static class Sorted extends LocalFileSystem {
    public FileStatus[] listStatus(Path path) throws IOException {
      FileStatus[] entries = super.listStatus(path);
      Arrays.sort(entries);
      return entries;
    }
  }

  public static void main(String[] args) throws Exception {
    PrintStream transcript = System.out;
    Configuration conf = new Configuration();
    conf.setClassLoader(Sorted.class.getClassLoader());
    conf.set("fs.file.impl", Sorted.class.getName());
    for (String line : new String(System.in.readAllBytes()).split("\n")) {
      ByteArrayOutputStream out = new ByteArrayOutputStream(), err = new ByteArrayOutputStream();
      System.setOut(new PrintStream(out));
      System.setErr(new PrintStream(err));
      System.setIn(new ByteArrayInputStream("piped\n".getBytes()));
      int status = new FsShell(conf).run(line.split(" "));
      transcript.print("$ " + line + "\n" + out + "! " + err + "? " + (status & 255) + "\n");
    }
  }
}
