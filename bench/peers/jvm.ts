// Hadoop and Spark, from the jars in conda-forge's pyspark. Each runs as one JVM, with no launcher script before it.
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { globSync } from 'tinyglobby';
import { need, setUp } from '../harness/commands.ts';
import { cached, ROOT, source } from '../harness/places.ts';
import { type Command, Missing } from '../harness/suite.ts';

type Workload = 'wordcount' | 'sort';

const JVM_OPTIONS = ['-Xms2g', '-Xmx2g', '-XX:+UseParallelGC', '-Djava.io.tmpdir=.'];
const OPENED_FOR_SPARK = ['java.lang', 'java.lang.invoke', 'java.nio', 'java.util', 'sun.nio.ch'];

function jars(pattern: string): string[] {
  const prefix = setUp(path.join(ROOT, 'scripts/conda-env.sh'), 'spark');
  const found = globSync(`lib/python3.*/site-packages/pyspark/jars/${pattern}.jar`, {
    cwd: prefix,
    absolute: true,
    followSymbolicLinks: false,
  });
  if (found.length === 0) throw new Missing(`${prefix} holds no jars of pyspark`);
  return found.sort();
}

function java(driver: string, libraries: string[], options: string[], args: string[]): Command {
  need('javac', 'default-jdk-headless');
  const file = source(`peers/${driver}.java`);
  const classes = cached(`${driver}-${createHash('sha1').update(fs.readFileSync(file)).digest('hex')}`, (dir) =>
    setUp('javac', '-proc:none', '-cp', libraries.join(':'), '-d', dir, file),
  );
  return { argv: ['java', ...JVM_OPTIONS, ...options, '-cp', [classes, ...libraries].join(':'), driver, ...args] };
}

export function hadoop(workload: Workload, input: string): Command {
  const libraries = jars('{hadoop-client-*,slf4j-api-*,jcl-over-slf4j-*,log4j-1.2-api-*,log4j-api-*}');
  return java('HadoopDriver', libraries, [], [workload, input, 'out']);
}

export function hadoopStreaming(): never {
  throw new Missing("Hadoop's streaming jar is not in pyspark, and neither Debian nor conda-forge packages Hadoop.");
}

export function spark(workload: Workload, input: string): Command {
  const opens = OPENED_FOR_SPARK.map((name) => `--add-opens=java.base/${name}=ALL-UNNAMED`);
  return { ...java('SparkDriver', jars('*'), opens, [workload, input, 'out']), env: { SPARK_LOCAL_IP: '127.0.0.1' } };
}
