import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { ROOT } from '../../support/sandbox.ts';

export function condaEnvironment(name: string) {
  return execFileSync(path.join(ROOT, 'scripts/conda-env.sh'), [name], { encoding: 'utf8' }).trim();
}

/** The arguments that make `java` run a source file of this folder against Hadoop's own client classes. */
export function javaArguments(source: string) {
  const jars = path.join(condaEnvironment('spark'), 'lib/python3.13/site-packages/pyspark/jars');
  const needed = fs
    .readdirSync(jars)
    .filter((jar) => /^(hadoop-client|slf4j-api|jcl-over|log4j-(1|api|core))/.test(jar));
  const classPath = [import.meta.dirname, ...needed.map((jar) => path.join(jars, jar))].join(':');
  return ['-XX:TieredStopAtLevel=1', '-Dfile.encoding=UTF-8', '-cp', classPath, path.join(import.meta.dirname, source)];
}
