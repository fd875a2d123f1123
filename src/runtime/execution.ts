import path from 'node:path';
import { CODEC_EXTENSIONS, type CodecName } from '../formats/codecs/codecs.ts';
import { machineMemory } from '../base/machine.ts';
import { explainSystemError } from '../fs/files.ts';
import { fileSystemOf } from '../fs/filesystem.ts';
import { local } from '../fs/local.ts';
import { checkUnchanged } from '../formats/input-file.ts';
import { STDIN } from '../input-split/list-inputs.ts';
import { packedWeight } from '../input-split/plan-splits.ts';
import { counterName } from '../operator/counters.ts';
import { type LoadedProgram, loadProgram } from './code/load-program.ts';
import type { Program } from './code/program.ts';
import type { CustomOutput, LeafSource } from '../plan/description.ts';
import type { JobEvent, JobResult } from '../report/events.ts';
import { type RunOptions, type Settings, resolveOptions } from './options.ts';
import { leavesOf } from '../plan/graph.ts';
import { planSteps, runsFunctions } from '../plan/plan.ts';
import type { Reporter } from '../report/reporter.ts';
import { type Part, assembleOutput } from './storage/assemble.ts';
import { Ledger } from './storage/ledger.ts';
import { checkOutput, checkOutputIsApart, checkOutputIsNoInput, publishOutput } from './storage/output-directory.ts';
import { REJECTS_NAME, checkRejectsFile, writeRejectsFile } from './storage/rejects-file.ts';
import { Workspace } from './storage/workspace.ts';
import type { JobSetup, TaskSource } from './tasks/protocol.ts';
import { Inputs } from './inputs.ts';
import { LocalRunner } from './local-runner.ts';
import { leafWork } from './plan-tasks.ts';
import { type StepsResult, runSteps } from './run-steps.ts';
import { type Runner, loadRunner } from './runner.ts';

function partsOf({ pieces, parts }: StepsResult, custom: CustomOutput | undefined, codec?: CodecName): Part[] {
  const all = Array.from({ length: parts }, (_, part) => ({
    name: `part-${String(part).padStart(5, '0')}${codec ? CODEC_EXTENSIONS[codec] : (custom?.extension ?? '')}`,
    codec,
    pieces: [] as StepsResult['pieces'][number][],
  }));
  for (const piece of pieces) all[piece.part]!.pieces.push(piece);
  return custom?.lazy ? all.filter((part) => part.pieces.some(({ records }) => records > 0)) : all;
}

/** One run of a job, from checking its options to clearing its scratch. `close` must be called. */
export class Execution {
  readonly settings: Settings;
  private readonly program: Program;
  private readonly options: RunOptions;
  private readonly controller = new AbortController();
  private runner: Runner;
  private readonly startedMs = performance.now();
  private workspace: Workspace | undefined;
  private customOutput: CustomOutput | undefined;
  private inputBytes = 0;
  private hasSucceeded = false;
  private reporter: Reporter | undefined;
  private failure: unknown;

  constructor(program: Program, options: RunOptions) {
    const settings = resolveOptions(options);
    this.settings = { ...settings, output: settings.output && local.resolve(settings.output) };
    this.program = program;
    this.options = options;
    this.runner = new LocalRunner(settings.workers, {
      fail: (error) => this.controller.abort(error),
      report: this.report,
    });
    options.signal?.addEventListener('abort', this.abort);
    if (options.signal?.aborted) this.abort();
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }

  /** Runs all steps. The result lies in scratch until it is committed or read. */
  async run(target: 'records' | 'output'): Promise<StepsResult> {
    try {
      return await this.runChecked(target);
    } catch (error) {
      throw this.fail(error, path.join(this.settings.tmpDir, 'scratch'));
    }
  }

  /** Makes the result the output directory, and returns its part files. */
  async commit(result: StepsResult, output: string): Promise<string[]> {
    const { stagingDir } = this.workspace!;
    const staged = path.join(stagingDir, 'output');
    const parts = partsOf(result, this.customOutput, this.settings.compress);
    const hasRejects = result.rejects.length > 0 && this.settings.rejects!.file === undefined;
    const rejects = hasRejects ? [{ name: REJECTS_NAME, pieces: result.rejects }] : [];
    try {
      await assembleOutput(staged, [...parts, ...rejects], result.sideFiles, this.settings.resume, this.signal);
      await publishOutput(staged, output, this.settings.overwrite, this.signal);
    } catch (error) {
      throw this.fail(error, output);
    }
    return parts.map(({ name }) => path.join(output, name));
  }

  succeed({ counters: counterList, pieces }: StepsResult, parts: readonly string[]): JobResult {
    const result: JobResult = {
      counters: Object.fromEntries(counterList.map((counter) => [counterName(counter), Number(counter.value)])),
      counterList,
      output: this.settings.output,
      parts,
      records: pieces.reduce((total, { records }) => total + records, 0),
      inputBytes: this.inputBytes,
      durationMs: performance.now() - this.startedMs,
    };
    this.hasSucceeded = true;
    this.report({ type: 'done', result });
    return result;
  }

  /** For a caller that may take long over the result, and must not be kept alive meanwhile. */
  endWorkers(): Promise<void> {
    return this.runner.close();
  }

  async close(): Promise<void> {
    this.options.signal?.removeEventListener('abort', this.abort);
    // After a failure, attempts may write until their threads have ended.
    const threadsEnded = this.runner.close();
    if (!this.hasSucceeded) await threadsEnded;
    const [, problems = []] = await Promise.all([threadsEnded, this.workspace?.close(!this.hasSucceeded)]);
    for (const text of problems) this.report({ type: 'warning', text });
    await this.reporter?.end(this.failure, this.options.signal?.aborted === true);
  }

  private fail(error: unknown, place: string): unknown {
    return (this.failure = this.signal.aborted ? this.signal.reason : explainSystemError(error, place));
  }

  private readonly abort = (): void => this.controller.abort(this.options.signal!.reason);

  private readonly report = (event: JobEvent): void => {
    try {
      this.reporter?.observe(event);
      this.options.onEvent?.(event);
    } catch (error) {
      this.controller.abort(error);
    }
  };

  private async runChecked(target: 'records' | 'output'): Promise<StepsResult> {
    const { settings, signal, program, report } = this;
    if (settings.report) {
      const { Reporter } = await import('../report/reporter.ts');
      this.reporter = await Reporter.open(program, settings, performance.now() - this.startedMs, report);
    }
    if (settings.runner) this.runner = await loadRunner(settings.runner, settings.workers);
    const { runner } = this;
    const { output } = settings;
    signal.throwIfAborted();
    if (output !== undefined) {
      if (await fileSystemOf(output).recover(output))
        report({ type: 'warning', text: `${output} is put back: a job was killed while it replaced it` });
      await checkOutput(output, settings.overwrite);
      await checkOutputIsApart(output, settings);
    }
    const { tmpDir, resume, cwd, input } = settings;
    const isShared = settings.runner !== undefined;
    const workspace = (this.workspace = new Workspace({ tmpDir, output, resume, isShared, cwd, input }));
    await workspace.open();
    if ('module' in program || planSteps(program.description, settings).some(runsFunctions)) runner.warmUp?.();
    const loaded = await loadProgram(program, workspace.scratchDir, settings.workers > 0);
    const { description } = loaded;
    const steps = planSteps(description, settings);
    this.customOutput = description.output;

    const inputs = await this.findInputs([...leavesOf(steps), ...Object.values(description.side)], workspace);
    await workspace.prepare(inputs.files);
    const ledger = await this.openLedger(loaded, inputs, workspace);
    const setup = this.setupOf(loaded, inputs, workspace);
    const wholeParts = description.output !== undefined;
    this.reporter?.begin(steps, inputs.files, inputs.bytes);
    await runner.start({ program, loaded, setup, signal, report });
    const { sinks, ...totals } = await runSteps({
      steps,
      setup,
      inputs,
      ledger,
      runner,
      target,
      wholeParts,
      signal,
      report,
    });
    const result = { ...totals, ...sinks[0]! };
    // A cluster is not kept waiting while the result is committed or read.
    if (settings.runner) await runner.close();
    inputs.files.forEach(checkUnchanged);
    if (settings.rejects?.file) await writeRejectsFile(settings.rejects.file, result.rejects, signal);
    return result;
  }

  private async findInputs(sources: readonly LeafSource[], workspace: Workspace): Promise<Inputs> {
    const { settings } = this;
    const inputs = new Inputs(settings, workspace.scratchDir, this.signal);
    const listed = await inputs.list(sources);
    if (listed.some(({ path }) => path === STDIN) && process.getBuiltinModule('node:tty').isatty(0)) {
      this.report({
        type: 'warning',
        text: 'reading the input from the terminal. Ctrl-D ends it; --input names files',
      });
    }
    for (const source of sources) await inputs.resolve(source);
    if (settings.output !== undefined) checkOutputIsNoInput(settings.output, inputs.files);
    if (settings.rejects?.file) await checkRejectsFile(settings.rejects.file, settings, inputs.files);
    this.inputBytes = inputs.bytes;
    return inputs;
  }

  private async openLedger(loaded: LoadedProgram, inputs: Inputs, workspace: Workspace): Promise<Ledger> {
    if (!this.settings.resume) return new Ledger();
    const { fingerprint } = await import('./storage/fingerprint.ts');
    const ledger = new Ledger({
      dir: workspace.scratchDir,
      fingerprint: fingerprint(loaded, this.settings, inputs.files),
    });
    await ledger.save();
    if (ledger.change) this.report({ type: 'warning', text: `${ledger.change} changed: starting afresh` });
    await workspace.removeAttempts(ledger.attemptNames());
    return ledger;
  }

  private setupOf(
    { description, code }: LoadedProgram,
    inputs: Inputs,
    { scratchDir, stagingDir }: Workspace,
  ): JobSetup {
    const { settings } = this;
    const side = Object.entries(description.side).map(([name, source]): [string, TaskSource[]] => [
      name,
      leafWork(inputs.get(source), Infinity, true).map((work) => work.source),
    ]);
    return {
      jobId: String(Date.now()),
      code,
      settings,
      env: { ...process.env },
      side: Object.fromEntries(side),
      // Scratch that fits the page cache is read back from there, and compressing it would only cost time.
      compressRuns: settings.compressScratch ?? packedWeight(inputs.files) > machineMemory() / 2,
      scratchDir,
      stagingDir,
    };
  }
}
