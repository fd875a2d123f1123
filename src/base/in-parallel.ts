/**
 * Runs `work` on the items in order, `limit` at a time. After a failure nothing more is started, `onFailure` is
 * called, and the first error is thrown once all running work has ended.
 */
export async function inParallel<T>(
  items: readonly T[],
  limit: number,
  work: (item: T, slot: number) => Promise<void>,
  onFailure?: () => void,
): Promise<void> {
  const errors: unknown[] = [];
  let next = 0;
  const fillSlot = async (_: unknown, slot: number): Promise<void> => {
    try {
      while (errors.length === 0 && next < items.length) await work(items[next++]!, slot);
    } catch (error) {
      if (errors.push(error) === 1) onFailure?.();
    }
  };
  await Promise.all(Array.from({ length: Math.min(limit, items.length) }, fillSlot));
  if (errors.length > 0) throw errors[0];
}
