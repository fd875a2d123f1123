import fs from 'node:fs';
import path from 'node:path';
import { appendBytes } from '../../bytes/files.ts';
import type { TaskResult } from '../tasks/protocol.ts';

/** Covers the run files too. A journal of another version is not used: the job starts afresh. */
const JOURNAL_VERSION = 1;

interface Entry {
  readonly id: string;
  readonly step: number;
  readonly result: TaskResult;
}

function filesOf({ runs, piece, sideFiles }: TaskResult): string[] {
  return [...runs.map((run) => run.path), piece?.path, sideFiles].filter((file) => file !== undefined);
}

function parseLines(text: string): unknown[] {
  const values: unknown[] = [];
  try {
    for (const line of text.split('\n')) values.push(JSON.parse(line));
  } catch {
    // The last line is empty, or was cut off by a crash.
  }
  return values;
}

/** The results of the tasks that have finished. For a job that can be resumed, they are also kept in a journal. */
export class Ledger {
  private readonly entries = new Map<string, Entry>();
  private readonly journal: { readonly file: string; readonly header: string } | undefined;
  /** There was a journal, but of a job with other inputs, code or settings. */
  readonly wasOutdated: boolean = false;

  /** `fingerprint` covers all that the results depend on. */
  constructor(resumable?: { readonly dir: string; readonly fingerprint: string }) {
    if (!resumable) return;
    const file = path.join(resumable.dir, 'journal.jsonl');
    const header = JSON.stringify({ version: JOURNAL_VERSION, fingerprint: resumable.fingerprint });
    this.journal = { file, header };
    const [written, ...entries] = fs.existsSync(file) ? parseLines(fs.readFileSync(file, 'utf8')) : [];
    if (JSON.stringify(written) === header) for (const entry of entries as Entry[]) this.entries.set(entry.id, entry);
    else this.wasOutdated = written !== undefined;
    this.rewrite();
  }

  get(id: string): TaskResult | undefined {
    return this.entries.get(id)?.result;
  }

  add(id: string, step: number, result: TaskResult): void {
    this.entries.set(id, { id, step, result });
    if (this.journal) appendBytes(this.journal.file, `${JSON.stringify({ id, step, result })}\n`);
  }

  /** The names of the attempts' directories that hold results. */
  attemptNames(): Set<string> {
    const files = [...this.entries.values()].flatMap(({ result }) => filesOf(result));
    return new Set(files.map((file) => path.basename(path.dirname(file))));
  }

  /**
   * Forgets the task that wrote a damaged file, and all that was made from its results: a task that is run again
   * need not write the very same. Returns the task's id, if there is one.
   */
  forgetWriterOf(file: string): string | undefined {
    const entries = [...this.entries.values()];
    const writer = entries.find(({ result }) => filesOf(result).includes(file));
    if (!writer) return undefined;
    const isRun = writer.result.piece === undefined;
    for (const entry of entries) {
      const isDownstream = entry.step > writer.step || (isRun && entry.step === writer.step && entry.result.piece);
      if (entry === writer || isDownstream) this.entries.delete(entry.id);
    }
    this.rewrite();
    return writer.id;
  }

  private rewrite(): void {
    if (!this.journal) return;
    const { file, header } = this.journal;
    const lines = [header, ...[...this.entries.values()].map((entry) => JSON.stringify(entry))];
    fs.rmSync(`${file}.new`, { force: true });
    appendBytes(`${file}.new`, `${lines.join('\n')}\n`);
    fs.renameSync(`${file}.new`, file);
  }
}
