// Counts a task's records by key, for a report. Only the keys that may be among the heaviest are decoded.
import { isUtf8 } from 'node:buffer';
import { crc32 } from 'node:zlib';
import { type Batch, ENTRY_WORDS, REPEAT, TAG } from '../bytes/batch.ts';
import type { KeyDecoder } from '../bytes/key-decoder.ts';
import type { Key } from '../bytes/key.ts';
import type { FoldWatcher } from '../combiner/fold-table.ts';
import type { KeyWatcher } from '../map/task-parts.ts';
import { tappedCursor } from '../shuffle/grouped-batches.ts';
import type { BatchCursor } from '../shuffle/merger.ts';
import type { KeyCounts } from './figures.ts';
import { NO_KEYS, TopKeys, addKeyCounts } from './key-counts.ts';

const MAX_LABEL_LENGTH = 200;

function keyText(key: Key): string {
  if (key instanceof Uint8Array) return `0x${Buffer.from(key).toString('hex')}`;
  if (key instanceof Date) return key.toISOString();
  if (!Array.isArray(key)) return String(key as string | number | bigint | boolean | null);
  return `[${key.map((part: Key) => (typeof part === 'string' ? JSON.stringify(part) : keyText(part))).join(', ')}]`;
}

/** Tasks' counts are matched by label, so a long one ends in a checksum of the rest. */
function labelOf(bytes: Buffer, decoder: KeyDecoder | undefined): string {
  const text = keyText(decoder ? decoder.decode(bytes, 0, bytes.length) : isUtf8(bytes) ? bytes.toString() : bytes);
  if (text.length <= MAX_LABEL_LENGTH) return text;
  return `${text.slice(0, MAX_LABEL_LENGTH).toWellFormed()}… #${crc32(text).toString(16)}`;
}

export class KeyCensus implements KeyWatcher {
  private readonly sorted = new TopKeys();
  private folded = NO_KEYS;
  private passed = 0;
  /** The group that the last batch ended in. */
  private openKey = '';
  private openRecords = 0;

  watchGroups(groups: BatchCursor, decoder?: KeyDecoder): BatchCursor {
    return tappedCursor(groups, (batch) => this.countGroups(batch, decoder));
  }

  watchFolds(decoder: KeyDecoder): FoldWatcher {
    let top = new TopKeys();
    return {
      key(heap, key, length, records) {
        if (records > top.floor) top.add(labelOf(heap.view(key, length), decoder), records);
      },
      emptied: () => {
        this.folded = addKeyCounts(this.folded, top.counts());
        top = new TopKeys();
      },
      passed: (records) => void (this.passed += records),
    };
  }

  counts(): KeyCounts {
    this.closeGroup();
    return addKeyCounts(addKeyCounts(this.sorted.counts(), this.folded), { keys: [], floor: this.passed });
  }

  private closeGroup(): void {
    if (this.openRecords > this.sorted.floor) this.sorted.add(this.openKey, this.openRecords);
    this.openRecords = 0;
  }

  private countGroups(batch: Batch, decoder: KeyDecoder | undefined): void {
    const { words, count } = batch;
    const { sorted } = this;
    let index = 0;
    for (; index < count && words[index * ENTRY_WORDS + TAG] === 0; index++) {
      this.openRecords += words[index * ENTRY_WORDS + REPEAT]!;
    }
    if (index === count) return;
    this.closeGroup();
    // `records` is of the group that the entry before `index` belongs to.
    let records = 0;
    for (; index < count; index++) {
      if (words[index * ENTRY_WORDS + TAG] !== 0) {
        if (records > sorted.floor) sorted.add(labelOf(batch.key(index - 1), decoder), records);
        records = 0;
      }
      records += words[index * ENTRY_WORDS + REPEAT]!;
    }
    this.openKey = labelOf(batch.key(count - 1), decoder);
    this.openRecords = records;
  }
}
