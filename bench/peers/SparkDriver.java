import static org.apache.spark.sql.functions.col;
import static org.apache.spark.sql.functions.concat_ws;
import static org.apache.spark.sql.functions.explode;
import static org.apache.spark.sql.functions.split;

import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/** Usage: SparkDriver wordcount|sort INPUT OUTPUT. DataFrames, so that Spark generates code and keeps rows as bytes. */
public class SparkDriver {
  public static void main(String[] args) {
    SparkSession spark =
        SparkSession.builder()
            .master("local[2]")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.ui.enabled", false)
            .config("spark.shuffle.compress", false)
            .config("spark.sql.adaptive.enabled", false)
            .config("spark.log.level", "ERROR")
            .config("spark.sql.shuffle.partitions", 2)
            .getOrCreate();
    Dataset<Row> lines = spark.read().text(args[1]);
    Dataset<Row> result = args[0].equals("sort") ? lines.sort("value") : wordCount(lines);
    result.write().text(args[2]);
    spark.stop();
  }

  private static Dataset<Row> wordCount(Dataset<Row> lines) {
    return lines
        .select(explode(split(col("value"), " ")).as("word"))
        .where(col("word").notEqual(""))
        .groupBy("word")
        .count()
        .select(concat_ws("\t", col("word"), col("count")));
  }
}
