// mr's versions of Hadoop's library mappers and reducers.
import { BatchBuilder } from '../../bytes/batch-builder.ts';
import { type Batch, KEY, REPEAT, TAG, VALUE } from '../../bytes/batch.ts';
import { MrError } from '../../base/errors.ts';
import { type ByteOperator, copyBatches } from '../../operator/operators.ts';
import { fitsLong } from '../../formats/writables/java-numbers.ts';
import { TEXT, type Types, type Writable, longPayload } from '../../formats/writables/writables.ts';
import { type Accumulator, accumulatorFor, badValue } from '../library/aggregate.ts';
import { selectFields } from '../library/field-selection.ts';
import type { LibraryStage } from '../options/settings.ts';
import { type Datum, addPair, between, swapColumns, textAt } from './records.ts';

type Emit = (key: Datum, value: Datum, times?: number) => void;

interface Visitor {
  each(batch: Batch, index: number): void;
  /** After the last record of each group. */
  endGroup?(): void;
}

const ONE = longPayload(1);

function visiting(create: (emit: Emit) => Visitor): ByteOperator {
  return async (input, output, { heap }) => {
    const builder = new BatchBuilder(heap);
    const flush = (): void => {
      if (builder.batch.count > 0) output.write(builder.batch);
      builder.clear();
    };
    const visitor = create((key, value, times) => {
      addPair(builder, key, value, times);
      if (builder.isFull) flush();
    });
    let started = false;
    for await (const batch of input) {
      for (let index = 0; index < batch.count; index++) {
        if (started && batch.get(index, TAG) !== 0) visitor.endGroup?.();
        visitor.each(batch, index);
        started = true;
      }
      await output.rest?.();
    }
    if (started) visitor.endGroup?.();
    flush();
  };
}

const tokenCount = visiting((emit) => ({
  each(batch, index) {
    for (const token of textAt(batch, index, VALUE).split(/[ \t\r\n\f]+/)) if (token !== '') emit(token, ONE);
  },
}));

function regexMapper(regex: RegExp, group: number): ByteOperator {
  return visiting((emit) => ({
    each(batch, index) {
      for (const match of batch.value(index).toString().matchAll(regex)) {
        const found = match[group];
        if (found === undefined) {
          throw new MrError(
            'MR_INPUT',
            `RegexMapper: group ${group} has no part in the match ${JSON.stringify(match[0])}.`,
          );
        }
        emit(Buffer.from(found), ONE);
      }
    },
  }));
}

function longSum(keyType: Writable): ByteOperator {
  return visiting((emit) => {
    let key: Buffer | undefined;
    let total = 0n;
    return {
      each(batch, index) {
        key ??= Buffer.from(batch.key(index));
        total += batch.heap.bytes.readBigInt64BE(batch.get(index, VALUE)) * BigInt(batch.get(index, REPEAT));
      },
      endGroup() {
        if (!fitsLong(total)) {
          throw new MrError(
            'MR_AGGREGATE',
            `LongSumReducer: the sum for "${keyType.show(key!).toString()}" overflows 64 bits.`,
          );
        }
        emit(key!, longPayload(total));
        [key, total] = [undefined, 0n];
      },
    };
  });
}

function aggregate(isCombiner: boolean, valueType: Writable): ByteOperator {
  return visiting((emit) => {
    let key = '';
    let accumulator: Accumulator | undefined;
    return {
      each(batch, index) {
        accumulator ??= accumulatorFor((key = textAt(batch, index, KEY)));
        const value =
          valueType === TEXT ? textAt(batch, index, VALUE) : valueType.show(batch.value(index)).toString('latin1');
        const times = batch.get(index, REPEAT);
        if (isCombiner && !accumulator.partials) emit(key, value, times);
        else if (!accumulator.add(value, times)) throw badValue(key, value);
      },
      endGroup() {
        if (isCombiner) for (const partial of accumulator!.partials?.() ?? []) emit(key, partial);
        else emit(key.slice(key.indexOf(':') + 1), accumulator!.result());
        accumulator = undefined;
      },
    };
  });
}

function fieldSelection(
  stage: Extract<LibraryStage, { kind: 'fieldSelection' }>,
  isMap: boolean,
  types: Types,
): ByteOperator {
  const separator = Buffer.from(stage.selection.separator).toString('latin1');
  return visiting((emit) => ({
    each(batch, index) {
      // Hadoop's mapper joins a key to its value with nothing between them.
      const key = stage.valueOnly ? '' : types[0].show(batch.key(index)).toString('latin1') + (isMap ? '' : separator);
      const record = key + types[1].show(batch.value(index)).toString('latin1');
      const selected = selectFields(stage.selection, separator, record);
      if (isMap && selected[0] === undefined) selected.shift();
      emit(selected[0] ?? '', selected[1] ?? '', batch.get(index, REPEAT));
    },
  }));
}

/** `types` are those of its input. */
export function libraryOperator(stage: LibraryStage, isMap: boolean, types: Types): ByteOperator {
  switch (stage.kind) {
    case 'identity':
      return copyBatches;
    case 'inverse':
      return between([() => swapColumns], copyBatches, []);
    case 'tokenCount':
      return tokenCount;
    case 'regex':
      return regexMapper(new RegExp(stage.source, stage.flags), stage.group);
    case 'longSum':
      return longSum(types[0]);
    case 'aggregate':
    case 'aggregateCombiner':
      return aggregate(stage.kind === 'aggregateCombiner', types[1]);
    case 'fieldSelection':
      return fieldSelection(stage, isMap, types);
  }
}
