import org.apache.hadoop.mapred.*;

/** Runs each line of stdin, a list of name=value separated by U+0001, as a job on Hadoop's local runner. */
public class RealJobs {
  public static void main(String[] args) throws Exception {
    for (String line : new String(System.in.readAllBytes()).split("\n")) {
      JobConf job = new JobConf();
      job.set("hadoop.tmp.dir", args[0]);
      job.set("mapreduce.jobtracker.staging.root.dir", args[0]);
      job.set("mapreduce.client.completion.pollinterval", "20");
      job.set("mapreduce.task.io.sort.mb", "4");
      for (String definition : line.split("\u0001")) job.set(definition.split("=", 2)[0], definition.split("=", 2)[1]);
      RunningJob running = new JobClient(job).submitJob(job);
      running.waitForCompletion();
      if (!running.isSuccessful()) throw new Exception("failed: " + line);
    }
    System.exit(0);
  }
}
