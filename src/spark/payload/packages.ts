import fs from 'node:fs';
import path from 'node:path';
import type { Mirror } from './mirror.ts';

const ENGINE_DIR = import.meta.dirname;
const ENGINE_ROOT = path.dirname(ENGINE_DIR);
const PORTABLE = /\.([cm]?js|json|wasm)$/;
const NEVER_LOADED = /\.(d\.[cm]?ts|[cm]?[jt]s\.map)$/;

type Dependencies = Readonly<Record<string, string>> | undefined;
interface PackageJson {
  readonly dependencies: Dependencies;
  readonly optionalDependencies: Dependencies;
  readonly peerDependencies: Dependencies;
}

function readPackage(dir: string): Partial<PackageJson> {
  const file = path.join(dir, 'package.json');
  return fs.existsSync(file) ? (JSON.parse(fs.readFileSync(file, 'utf8')) as PackageJson) : {};
}

/** Where Node finds the package `name` from `dir`. */
function findPackage(name: string, dir: string): string | undefined {
  const place = path.join(dir, 'node_modules', name);
  if (fs.existsSync(place)) return place;
  return dir === path.dirname(dir) ? undefined : findPackage(name, path.dirname(dir));
}

/** Copies installed packages, with all that they depend on. */
export class PackageCopier {
  /** The names of the packages in which an add-on was copied. */
  readonly native = new Set<string>();
  private readonly mirror: Mirror;
  private readonly copied = new Set([ENGINE_ROOT]);
  private readonly copiedPortably = new Set<string>();

  constructor(mirror: Mirror) {
    this.mirror = mirror;
  }

  /** A file that the job's bundle leaves outside: an entry of the engine, a file of a package, or an add-on. */
  addImported(file: string): void {
    // Workflows need the run store, and so its native library.
    if (path.dirname(file) === ENGINE_DIR) return this.addEngine([file], path.basename(file) !== 'workflow.js');
    const root = /^.*\/node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)?.[0];
    if (root) return this.addPackage(root, false);
    this.native.add(path.basename(file));
    this.mirror.copy(file);
  }

  /**
   * The files of the engine that its entries can reach, and the packages that those name. `portably` leaves out all
   * native code: running tasks needs none, so the hosts may be of any architecture.
   */
  addEngine(entries: readonly string[], portably: boolean): void {
    const dependencies = readPackage(ENGINE_ROOT).dependencies ?? {};
    const files = new Set(entries);
    this.mirror.copy(path.join(ENGINE_ROOT, 'package.json'));
    for (const file of files) {
      this.mirror.copy(file);
      const source = /\.c?js$/.test(file) ? fs.readFileSync(file, 'utf8') : '';
      for (const [, name] of source.matchAll(/"\.\/([\w-]+\.\w+)"/g)) {
        if (fs.existsSync(path.join(ENGINE_DIR, name!))) files.add(path.join(ENGINE_DIR, name!));
      }
      for (const [, name] of source.matchAll(/"((?:@[\w.-]+\/)?[\w.-]+)["/]/g)) {
        if (Object.hasOwn(dependencies, name!)) this.addDependency(name!, ENGINE_ROOT, portably);
      }
    }
  }

  private addDependency(name: string, from: string, portably: boolean): void {
    const place = findPackage(name, from);
    if (place === undefined) return;
    const real = fs.realpathSync(place);
    this.addPackage(real, portably);
    if (real !== place) this.mirror.link(place, real);
  }

  private addPackage(dir: string, portably: boolean): void {
    if (this.copied.has(dir) || (portably && this.copiedPortably.has(dir))) return;
    (portably ? this.copiedPortably : this.copied).add(dir);
    this.mirror.copy(dir, (file, stats) => {
      if (stats.isDirectory()) return !['node_modules', '.git'].includes(path.basename(file));
      if (!portably && file.endsWith('.node')) this.native.add(dir.replace(/^.*\/node_modules\//, ''));
      return portably ? PORTABLE.test(file) : !NEVER_LOADED.test(file);
    });
    const { dependencies, optionalDependencies, peerDependencies } = readPackage(dir);
    // Prebuilt binaries come as optional dependencies.
    const names = Object.keys({
      ...dependencies,
      ...(portably ? {} : { ...optionalDependencies, ...peerDependencies }),
    });
    for (const name of names) this.addDependency(name, dir, portably);
  }
}
