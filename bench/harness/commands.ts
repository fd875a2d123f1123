import { execFileSync, spawnSync } from 'node:child_process';
import { CLI } from './places.ts';
import { type Command, Missing } from './suite.ts';

export function node(...args: string[]): Command {
  return { argv: [process.execPath, ...args] };
}

export function mr(...args: string[]): Command {
  return node(CLI, ...args);
}

/** A bash script, which gets `args` as `$1`, `$2`, … */
export function shell(script: string, ...args: string[]): Command {
  return { argv: ['bash', '-e', '-o', 'pipefail', '-c', script, 'bash', ...args] };
}

/** Runs a command that makes data, untimed. */
export function runNow({ argv: [file = '', ...args], env }: Command): void {
  execFileSync(file, args, { stdio: ['ignore', 2, 2], env: { ...process.env, LC_ALL: 'C', ...env } });
}

/** Throws `Missing` unless `name` is on the PATH. */
export function need(name: string, debianPackage: string = name): void {
  if (spawnSync('bash', ['-c', 'type -P "$0"', name]).status !== 0) {
    throw new Missing(`${name} is not installed (Debian package ${debianPackage})`);
  }
}

/** Runs a step that installs or compiles a peer, and returns its stdout. Throws `Missing` if it fails. */
export function setUp(file: string, ...args: string[]): string {
  const { status, stdout, stderr, error } = spawnSync(file, args, { encoding: 'utf8' });
  if (status !== 0) throw new Missing(`${file} failed: ${error?.message ?? stderr.trim().slice(-500)}`);
  return stdout.trim();
}
