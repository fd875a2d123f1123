import java.io.File;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IntWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.mapreduce.Job;
import org.apache.hadoop.mapreduce.lib.input.FileInputFormat;
import org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat;
import org.apache.hadoop.mapreduce.lib.map.TokenCounterMapper;
import org.apache.hadoop.mapreduce.lib.output.FileOutputFormat;
import org.apache.hadoop.mapreduce.lib.partition.InputSampler;
import org.apache.hadoop.mapreduce.lib.partition.TotalOrderPartitioner;
import org.apache.hadoop.mapreduce.lib.reduce.IntSumReducer;

/** Usage: HadoopDriver wordcount|sort INPUT OUTPUT. Local mode, with two map and two reduce threads. */
public class HadoopDriver {
  public static void main(String[] args) throws Exception {
    Job job = Job.getInstance(configuration());
    job.setNumReduceTasks(2);
    job.setOutputKeyClass(Text.class);
    FileInputFormat.addInputPath(job, new Path(args[1]));
    FileOutputFormat.setOutputPath(job, new Path(args[2]));
    // An even number of splits keeps both threads busy; at about 64 MB, a sort task spills once.
    long bytes = new File(args[1]).length();
    long splitBytes = bytes / (2 * (bytes / 128_000_000 + 1)) + 1;
    FileInputFormat.setMinInputSplitSize(job, splitBytes);
    FileInputFormat.setMaxInputSplitSize(job, splitBytes);

    if (args[0].equals("sort")) sort(job);
    else wordCount(job);
    System.exit(job.waitForCompletion(false) ? 0 : 1);
  }

  private static Configuration configuration() throws Exception {
    Configuration conf = new Configuration();
    String scratch = new File("hadoop").getAbsolutePath();
    conf.set("hadoop.tmp.dir", scratch);
    conf.set("mapreduce.jobtracker.staging.root.dir", scratch + "/staging");
    conf.setInt("mapreduce.local.map.tasks.maximum", 2);
    conf.setInt("mapreduce.local.reduce.tasks.maximum", 2);
    conf.setInt("mapreduce.client.completion.pollinterval", 20);
    conf.setInt("mapreduce.task.io.sort.factor", 100);
    conf.setInt("io.file.buffer.size", 128 * 1024);
    // Both reducers share one heap, so each may claim only a part of it.
    conf.setLong("mapreduce.reduce.memory.totalbytes", Runtime.getRuntime().maxMemory() / 3);
    FileSystem.getLocal(conf).setWriteChecksum(false);
    return conf;
  }

  private static void wordCount(Job job) {
    job.setMapperClass(TokenCounterMapper.class);
    job.setCombinerClass(IntSumReducer.class);
    job.setReducerClass(IntSumReducer.class);
    job.setOutputValueClass(IntWritable.class);
  }

  private static void sort(Job job) throws Exception {
    job.setInputFormatClass(KeyValueTextInputFormat.class);
    job.setOutputValueClass(Text.class);
    job.setPartitionerClass(TotalOrderPartitioner.class);
    TotalOrderPartitioner.setPartitionFile(job.getConfiguration(), new Path(new File("partitions").toURI()));
    InputSampler.writePartitionFile(job, new InputSampler.SplitSampler<Text, Text>(2000));
  }
}
