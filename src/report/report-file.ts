import fs from 'node:fs';
import path from 'node:path';
import { UsageError, errorMessage } from '../base/errors.ts';
import { realPath } from '../runtime/storage/output-directory.ts';
import type { JobReport } from './figures.ts';

/** In the page that scripts/build.ts makes. */
const FIGURES_MARK = '"FIGURES"';
/** How this module's files begin, in either form. */
const SIGNATURE = /^(\{"version":\d+,"name":|<!doctype html>\s*<!-- mr job report -->)/;

export function holdsJson(file: string): boolean {
  return /\.json$/i.test(file);
}

function isReplaceable(file: string): boolean {
  if (!fs.existsSync(file)) return true;
  const head = Buffer.alloc(64);
  const descriptor = fs.openSync(file, 'r');
  try {
    return fs.readSync(descriptor, head) === 0 || SIGNATURE.test(head.toString());
  } finally {
    fs.closeSync(descriptor);
  }
}

function checkPlace(file: string, output: string | undefined): void {
  if (output !== undefined && `${realPath(file)}${path.sep}`.startsWith(`${output}${path.sep}`))
    throw new Error('it would lie in the output directory. Put it beside that');
  if (fs.statSync(file, { throwIfNoEntry: false })?.isFile() === false) throw new Error('it is not a file');
  if (!isReplaceable(file)) throw new Error('that file exists and is not a report. Remove it, or choose another name');
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.accessSync(path.dirname(file), fs.constants.W_OK);
}

/** Refuses now what could not be written after the job, or would cost the user a file. */
export function checkReportFile(file: string, output: string | undefined): void {
  try {
    checkPlace(file, output);
  } catch (error) {
    throw new UsageError(`cannot write the report ${file}: ${errorMessage(error)}.`);
  }
}

function pageOf(json: string): string {
  const page = fs.readFileSync(new URL('./report.html', import.meta.url), 'utf8');
  // With no "<", nothing in the figures can end their element.
  return page.replace(FIGURES_MARK, () => json.replaceAll('<', '\\u003c'));
}

/** A reader finds the earlier report or this one, whole. */
export function writeReport(file: string, report: JobReport): void {
  const json = JSON.stringify(report);
  const temporary = path.join(path.dirname(file), `.${path.basename(file)}.${process.pid}.tmp`);
  try {
    fs.writeFileSync(temporary, holdsJson(file) ? json : pageOf(json));
    fs.renameSync(temporary, file);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}
