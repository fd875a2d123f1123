import { spawn } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { onTestFinished } from 'vitest';

export const ROOT = path.resolve(import.meta.dirname, '../..');
export const CLI = path.join(ROOT, 'dist/cli.js');

export interface Outcome {
  status: number | null;
  signal: string | null;
  stdout: string;
  stderr: string;
  bytes: Buffer;
}

interface Options {
  input?: string | Buffer;
  env?: Record<string, string>;
}

/**
 * A directory that lasts for one test, with its own MR_HOME and TMPDIR, and `mr` on the PATH.
 * Files that start with `#!` are made executable.
 */
export function sandbox(files: Record<string, string | Buffer> = {}) {
  const base = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'test-mr-')));
  onTestFinished(() => fs.rmSync(base, { recursive: true, force: true }));
  const [dir, tmp, home, bin, modules] = ['work', 'tmp', 'home', 'bin', 'node_modules'].map((name) => {
    fs.mkdirSync(path.join(base, name));
    return path.join(base, name);
  }) as [string, string, string, string, string];
  fs.symlinkSync(ROOT, path.join(modules, 'mr-engine'));
  fs.symlinkSync(CLI, path.join(bin, 'mr'));
  const env = { ...process.env, TMPDIR: tmp, MR_HOME: home, PATH: `${bin}:${process.env.PATH}` };

  const at = (name: string) => path.join(dir, name);

  function write(name: string, content: string | Buffer) {
    fs.mkdirSync(path.dirname(at(name)), { recursive: true });
    fs.writeFileSync(at(name), content, { mode: content.slice(0, 2).toString() === '#!' ? 0o755 : 0o644 });
  }

  function start(program: string, args: string[], options: Options = {}) {
    const child = spawn(program, args, { cwd: dir, env: { ...env, ...options.env } });
    onTestFinished(() => void child.kill('SIGKILL'));
    const [out, err]: [Buffer[], Buffer[]] = [[], []];
    child.stdout.on('data', (chunk) => out.push(chunk));
    child.stderr.on('data', (chunk) => err.push(chunk));
    child.stdin.on('error', () => {}).end(options.input);
    const done = new Promise<Outcome>((resolve, reject) => {
      child.on('error', reject).on('close', (status, signal) => {
        const bytes = Buffer.concat(out);
        resolve({ status, signal, bytes, stdout: bytes.toString(), stderr: Buffer.concat(err).toString() });
      });
    });
    return { child, done };
  }

  for (const [name, content] of Object.entries(files)) write(name, content);
  return {
    dir,
    tmp,
    home,
    env,
    at,
    write,
    start,
    read: (name: string) => fs.readFileSync(at(name), 'utf8'),
    exists: (name: string) => fs.existsSync(at(name)),
    list: (name = '.') => fs.readdirSync(at(name)).sort(),
    mr: (args: string[], options?: Options) => start(process.execPath, [CLI, ...args], options).done,
    sh: (script: string, options?: Options) => start('bash', ['-c', script], options).done,
  };
}
