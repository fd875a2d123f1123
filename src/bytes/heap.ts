import { MrError } from '../base/errors.ts';
import { type Address, type Kernels, instantiateKernels } from './kernels.ts';

const PAGE_BYTES = 65_536;
const MAX_PAGES = 65_535;
/** Kernels work 16 bytes at a time, and may run over the end of a region. */
const PADDING_BYTES = 64;

/** A stretch of a heap. */
export interface Region {
  readonly address: Address;
  readonly bytes: Buffer;
}

/**
 * The memory that one task shares with the kernels. It is a shared memory only because views of such a memory stay
 * valid when it grows; a single thread uses it. Pages cost nothing until they are touched.
 */
export class Heap {
  private readonly memory = new WebAssembly.Memory({ initial: 16, maximum: MAX_PAGES, shared: true });
  readonly kernels: Kernels = instantiateKernels(this.memory);
  /** The whole heap. Replaced when it grows. */
  bytes: Buffer = Buffer.from(this.memory.buffer);
  private top = PADDING_BYTES;
  private freed = new Map<number, Region[]>();

  /** The content is whatever was there before. */
  allocate(length: number): Region {
    const reused = this.freed.get(length)?.pop();
    if (reused) return reused;
    const address = this.top;
    this.top += Math.ceil(length / 64) * 64 + PADDING_BYTES;
    if (this.top > this.bytes.length) this.grow();
    return { address, bytes: this.view(address, length) };
  }

  /** For a buffer that grows: lengths are rounded up, so that freed regions get used again. */
  allocateAtLeast(length: number): Region {
    return this.allocate(2 ** Math.ceil(Math.log2(Math.max(length, 64))));
  }

  /** Returns `region` if it has `length` bytes, and otherwise trades it for one that has. */
  ensure(region: Region, length: number): Region {
    if (region.bytes.length >= length) return region;
    this.free(region);
    return this.allocateAtLeast(length);
  }

  /** Zeroed 32-bit words, for a structure that the kernels share. */
  allocateWords(count: number): { address: Address; words: Uint32Array } {
    const { address } = this.allocate(count * 4);
    return { address, words: new Uint32Array(this.bytes.buffer, address, count).fill(0) };
  }

  copyOf(bytes: Uint8Array): Region {
    const region = this.allocate(bytes.length);
    region.bytes.set(bytes);
    return region;
  }

  free(region: Region): void {
    const sameSize = this.freed.get(region.bytes.length);
    if (sameSize) sameSize.push(region);
    else this.freed.set(region.bytes.length, [region]);
  }

  /** Frees all that `work` allocated, once it has succeeded. Nothing else may allocate meanwhile. */
  async during(work: () => Promise<void>): Promise<void> {
    const { top, freed } = this;
    this.freed = new Map();
    await work();
    [this.top, this.freed] = [top, freed];
  }

  /** Frees everything, for the next task. */
  reset(): void {
    this.top = PADDING_BYTES;
    this.freed.clear();
  }

  view(address: Address, length: number): Buffer {
    return this.bytes.subarray(address, address + length);
  }

  private grow(): void {
    try {
      this.memory.grow(Math.ceil((this.top - this.bytes.length) / PAGE_BYTES));
    } catch (cause) {
      const megabytes = Math.ceil(this.top / 2 ** 20);
      throw new MrError('MR_MEMORY', `a task could not get ${megabytes} MB of buffers. Lower --memory.`, { cause });
    }
    this.bytes = Buffer.from(this.memory.buffer);
  }
}
